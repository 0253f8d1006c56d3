// Keeps a page current. It asks /pulse whether anything has changed, and if so gets the page again
// and updates each [data-live] part in place, so that focus, open transcripts and typed text stay.

const EVERY = 4000;
const LONGEST = 60000;
const statusLine = document.getElementById("standing");
let timer, wait = EVERY, busy = false, loggedOut = false, heldUntil = 0;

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

async function parse(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

async function refresh() {
  const page = await parse(await get(statusLine.dataset.page));
  if (Date.now() > heldUntil) update(page);
}

function update(page) {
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

// Loading the next page would lose what is being typed, so the answer updates this one instead.
async function sendInPlace(form, button) {
  try {
    const body = new URLSearchParams(new FormData(form, button));
    const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
    const response = await fetch(address, { method: "POST", body, headers: { Accept: "text/html" } });
    if (!response.ok) throw new Error(`Status ${response.status}`);
    const page = await parse(response);
    const parts = [statusLine, ...document.querySelectorAll("[data-live]")];
    if (!parts.every((part) => page.getElementById(part.id))) return location.assign(response.url);
    statusLine.dataset.page = page.getElementById(statusLine.id).dataset.page;
    update(page);
  } catch {
    say("That was not saved: try again", true);
    statusLine.scrollIntoView({ block: "center" });
  } finally {
    heldUntil = 0;
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.closest("[data-live]") || form.getAttribute("method") !== "post") return;
  // An update between two taps would make the second one a new submission.
  heldUntil = Date.now() + LONGEST;
  const fields = [...document.querySelectorAll("textarea, [type=search]")];
  if (!fields.some((field) => field.value && field.form !== form)) return;
  event.preventDefault();
  sendInPlace(form, event.submitter);
});
window.addEventListener("pageshow", () => (heldUntil = 0));
document.addEventListener("visibilitychange", poll);
timer = setTimeout(poll, wait);
