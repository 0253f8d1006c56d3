// Keeps a page current. It asks /pulse whether anything has changed, and if so gets the page again
// and updates each [data-live] part in place, so that focus, open transcripts and typed text stay.

const EVERY = 4000;
const LONGEST = 60000;
const statusLine = document.getElementById("standing");
let timer, wait = EVERY, busy = false, loggedOut = false;

async function get(address) {
  const response = await fetch(address, { redirect: "manual", signal: AbortSignal.timeout(LONGEST) });
  // The redirect is to the login or the unlock page.
  loggedOut = response.type === "opaqueredirect";
  if (!response.ok) throw new Error(`Status ${response.status}`);
  return response;
}

function mendAttributes(old, fresh) {
  const names = new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()]);
  names.delete("open"); // the reader decides that
  for (const name of names) {
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
}

function mend(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  mendAttributes(old, fresh);
  const spare = [...old.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const index = spare.findIndex((each) => each.nodeName === child.nodeName && each.id === child.id);
    if (index < 0) return child;
    const [kept] = spare.splice(index, 1);
    mend(kept, child);
    return kept;
  });
  spare.forEach((each) => each.remove());
  // Moving an element takes its focus away, so only what is out of order moves.
  children.forEach((child, index) => {
    const here = old.childNodes[index];
    if (here === child) return;
    if (here instanceof Text && child.parentNode === old) here.remove();
    if (old.childNodes[index] !== child) old.insertBefore(child, old.childNodes[index] ?? null);
  });
}

async function refresh() {
  const text = await (await get(statusLine.dataset.page)).text();
  const page = new DOMParser().parseFromString(text, "text/html");
  const focused = document.activeElement;
  for (const part of document.querySelectorAll("[data-live]")) mend(part, page.getElementById(part.id));
  statusLine.dataset.stamp = page.getElementById(statusLine.id).dataset.stamp;
  if (document.activeElement === focused) return;
  // A turn may have moved among the earlier ones.
  const again = focused.isConnected ? focused : document.getElementById(focused.id);
  again?.closest("details")?.setAttribute("open", "");
  again?.focus({ preventScroll: true });
}

function say(text, behind) {
  if (statusLine.textContent !== text) statusLine.textContent = text;
  statusLine.classList.toggle("behind", behind);
}

async function poll() {
  clearTimeout(timer);
  if (document.hidden || busy || loggedOut) return;
  busy = true;
  try {
    const latest = await (await get("/pulse")).json();
    if (latest.stamp !== statusLine.dataset.stamp) await refresh();
    say(latest.standing, latest.behind);
    wait = EVERY;
  } catch {
    say(loggedOut ? "Logged out: reload to log in" : "Not connected: trying again", true);
    wait = Math.min(wait * 2, LONGEST);
  }
  busy = false;
  timer = setTimeout(poll, wait);
}

document.addEventListener("visibilitychange", poll);
timer = setTimeout(poll, wait);
