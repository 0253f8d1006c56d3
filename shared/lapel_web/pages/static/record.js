// The Record page: its button, what it says is waiting, and its list of files.

import { PIECE, RATE, Recording } from "./microphone.js";
import * as outbox from "./outbox.js";
import { Refusal, hubState, sendFile, sendSound } from "./sender.js";

const EVERY = 3000;
const SESSION = "lapel-recording"; // in sessionStorage, so that a reload goes on recording
const MICROPHONE = "lapel-microphone";
const FAULTS = {
  NotAllowedError: "The browser may not use the microphone. Allow it in this site's settings.",
  NotFoundError: "This device has no microphone.",
  NotReadableError: "The microphone is unplugged, or another app has it.",
  QuotaExceededError: "This device is full, so recording has stopped. What it has is still sent.",
};
const LINKS = { 0: "away", 401: "login", 502: "away", 503: "locked", 504: "away" };

const part = (id) => document.getElementById(id);
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1).replaceAll("`", "");
const rows = new Map();
let recording = null, session = null, freeMicrophone = null, link = "connecting", hasSent = false;

function say(id, text) {
  if (part(id).textContent !== text) part(id).textContent = text;
  part(id).hidden = !text;
}

function lasting(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${Math.ceil(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

// Recording

async function start(earlier) {
  say("problem", "");
  const fresh = new Recording(earlier?.heardUntil, { piece: showPiece, missed: showMissed, failed });
  session = earlier ?? { seconds: 0, missed: 0 };
  try {
    await fresh.start();
  } catch (error) {
    return showFault(error);
  }
  recording = fresh;
  // Other tabs see by this lock that a take is still growing.
  navigator.locks.request(MICROPHONE, { steal: true }, () => new Promise((free) => (freeMicrophone = free)))
    .catch(() => stop().then(() => say("problem", "Another tab is recording now.")));
  navigator.storage.persist?.();
  showButton();
}

async function stop() {
  const ending = recording;
  recording = null;
  await ending?.stop();
  sessionStorage.removeItem(SESSION);
  freeMicrophone?.();
  showButton();
  send();
}

function failed(error) {
  if (recording) stop();
  showFault(error);
}

function showFault(error) {
  sessionStorage.removeItem(SESSION);
  say("problem", FAULTS[error.name] ?? `This browser cannot record (${error.name}).`);
}

function showButton() {
  part("recorder").classList.toggle("on", Boolean(recording));
  say("action", recording ? "Stop" : "Record");
}

function showPiece(level, ended) {
  Object.assign(session, { seconds: session.seconds + PIECE / RATE, heardUntil: ended });
  sessionStorage.setItem(SESSION, JSON.stringify(session));
  say("elapsed", new Date(session.seconds * 1000).toISOString().slice(11, 19).replace(/^00:0?|^0/, ""));
  const bar = part("levels").firstElementChild;
  bar.style.setProperty("--level", Math.min(1, Math.max(0, 1.2 + Math.log10(level) / 2.5)));
  part("levels").append(bar);
}

function showMissed(seconds) {
  if (seconds >= 2) session.missed += seconds;
  say("missed", session.missed ? `${lasting(session.missed)} went unrecorded while this page was interrupted.` : "");
}

async function whileDisabled(work) {
  if (part("toggle").ariaDisabled) return;
  part("toggle").ariaDisabled = "true";
  await work().finally(() => (part("toggle").ariaDisabled = null));
}

// Sending

async function isOpen(take) {
  if (recording) return take.id === recording.take?.id;
  return (await navigator.locks.query()).held.some((lock) => lock.name === MICROPHONE);
}

async function showWaiting() {
  const seconds = ((await outbox.count("pieces")) * PIECE) / RATE;
  part("link").dataset.link = link;
  const idle = hasSent ? "All that you recorded is on your hub." : "Nothing is waiting on this device.";
  const steady = link === "connected" && recording && seconds < 45;
  say("waiting", steady ? "Sending as you record." : seconds ? `${lasting(seconds)} of sound is waiting on this device.` : idle);
}

async function sendAll() {
  part("muted").hidden = !(await hubState()).muted;
  link = "connected";
  await sendSound(isOpen, () => ((hasSent = true), showWaiting()));
}

async function sendFiles() {
  for (const entry of await showFiles()) {
    if (!entry.confirmed || link !== "connected") continue;
    const status = await sendFile(entry, (progress) => showFile(entry, { state: "sending", progress }));
    if (status.state === "done" || status.state === "failed") await outbox.remove("files", entry.id);
    showFile(entry, status);
  }
}

function noteRefusal(error) {
  if (!(error instanceof Refusal)) throw error;
  link = error.status === 503 && !/locked/.test(error.message) ? "refused" : LINKS[error.status] ?? "refused";
  say("refusal", sentence(error.message ?? ""));
}

// One tab sends at a time, and a large file does not hold up the sound.
const alone = (name, work) =>
  navigator.locks.request(name, { ifAvailable: true }, (lock) => lock && work().catch(noteRefusal));

async function send() {
  await alone("lapel-sound", sendAll);
  await showWaiting();
  await alone("lapel-files", sendFiles);
}

// Files

function describe({ state, message, progress, at }) {
  const share = progress == null ? "" : `, ${Math.round(progress * 100)}%`;
  const day = at && new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return {
    shared: "Shared with Lapel",
    waiting: message ?? "Waiting on this device",
    sending: `Sending${share}`,
    queued: `Safe on your hub. ${message || "It will be read soon"}`,
    reading: `Safe on your hub. Reading${share}`,
    done: day ? `${message} · ${day}` : message,
    failed: message,
  }[state];
}

function newRow(entry) {
  const row = part("file-row").content.firstElementChild.cloneNode(true);
  row.querySelector("strong").textContent = entry.name;
  row.querySelector(".add").onclick = async () => {
    await outbox.put("files", { ...entry, confirmed: true });
    showFile(entry, { state: "waiting" });
    send();
  };
  row.querySelector(".discard").onclick = () => outbox.remove("files", entry.id).then(() => row.remove());
  part("files").prepend(row);
  rows.set(entry.id, row);
  return row;
}

function showFile(entry, status) {
  const row = rows.get(entry.id) ?? newRow(entry);
  row.dataset.state = status.state;
  const line = row.querySelector("small"), text = sentence(describe(status));
  if (line.textContent !== text) line.textContent = text;
  if (status.progress == null) row.querySelector("progress").removeAttribute("value");
  else row.querySelector("progress").value = status.progress;
  if (status.record) row.querySelector("a").href = `/memories/${encodeURIComponent(status.record)}`;
}

async function showFiles() {
  const entries = (await outbox.all("files")).sort((a, b) => a.added - b.added);
  for (const entry of entries) if (!rows.has(entry.id)) showFile(entry, { state: entry.confirmed ? "waiting" : "shared" });
  return entries;
}

async function addFiles(files) {
  const most = Number(part("chooser").dataset.most);
  for (const file of files) {
    const refuse = (message) => showFile({ id: outbox.newId(), name: file.name }, { state: "failed", message });
    if (file.size > most) refuse(`over the ${most / 2 ** 20} MB allowed here: use lapel ingest on the hub`);
    else await outbox.addFile(file, true).catch(() => refuse("this device has no room to keep it, or it is a folder"));
  }
  await showFiles();
  send();
}

// Browsers refuse a service worker without a trusted certificate.
const install = async () => navigator.serviceWorker.register("/service-worker.js", { type: "module" });

function listen() {
  part("toggle").onclick = () => whileDisabled(() => (recording ? stop() : start()));
  part("chooser").onchange = ({ target }) => addFiles([...target.files]).then(() => (target.value = ""));
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      event.preventDefault();
      part("drop").classList.toggle("over", type === "dragover");
      if (type === "drop") addFiles([...event.dataTransfer.files]);
    });
  }
  // Going to another page would end the recording.
  addEventListener("click", ({ target }) => {
    const anchor = target.closest("a[href^='/']");
    if (anchor) anchor.target = recording ? "_blank" : "";
  });
  addEventListener("online", send);
  document.addEventListener("visibilitychange", () => document.hidden || (recording?.wake(), send()));
}

if (isSecureContext) {
  listen();
  if (location.search === "?unshared") say("problem", "What you shared did not arrive. Choose it below.");
  install().catch(() => (part("untrusted").hidden = Boolean(navigator.serviceWorker?.controller)));
  const earlier = JSON.parse(sessionStorage.getItem(SESSION));
  // Coming back to the page later must not switch the microphone on.
  if (earlier && performance.getEntriesByType("navigation")[0].type === "reload") whileDisabled(() => start(earlier));
  else if (earlier) sessionStorage.removeItem(SESSION), say("problem", "Recording stopped when you left this page.");
  showWaiting();
  showFiles();
  send();
  setInterval(send, EVERY);
} else {
  say("problem", "This page needs HTTPS. Start the hub with lapel run --lan, or give it a certificate.");
  part("toggle").disabled = part("chooser").disabled = true;
}
