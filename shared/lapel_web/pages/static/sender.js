// Empties the outbox. Nothing leaves it until the hub has answered for it.

import * as clock from "./clock.js";
import { PIECE, RATE } from "./microphone.js";
import { all, piecesOf, put, remove } from "./outbox.js";

const BATCH = (28 * RATE) / PIECE; // pieces, which about fill the hub's window for speech
const LOOKS_BACK = (10 * RATE) / PIECE;
const STALLED = 60000;
const emptied = new Set();
let csrf = "";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// XMLHttpRequest, since fetch tells nothing of an upload's progress. Status 0 means no answer.
function request(path, query, body, onProgress) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    let timer;
    const alive = () => {
      clearTimeout(timer);
      timer = setTimeout(() => call.abort(), body ? STALLED : STALLED / 6);
    };
    call.open(body ? "POST" : "GET", `${path}?${new URLSearchParams(query)}`);
    call.responseType = "json";
    call.setRequestHeader("CSRF", csrf);
    call.upload.onprogress = (event) => {
      alive();
      onProgress?.(event.loaded / event.total);
    };
    call.onloadend = () => {
      clearTimeout(timer);
      if (call.responseURL && new URL(call.responseURL).pathname === "/login") reject(new Refusal(401));
      else if (call.status >= 200 && call.status < 300) resolve(call.response);
      else reject(new Refusal(call.status, call.response?.detail));
    };
    alive();
    call.send(body);
  });
}

export async function hubState() {
  const state = await clock.read(() => request("/record/state"));
  csrf = state.csrf;
  return state;
}

// `isOpen(take)` says whether more sound may come for it.
export async function sendSound(isOpen, onSent) {
  const takes = (await all("takes")).sort((a, b) => a.began.wall - b.began.wall);
  for (const take of takes) {
    // Kept before any of it is sent: the hub knows a resend by its time.
    if (!take.at && clock.isRead()) await put("takes", Object.assign(take, { at: clock.trueTime(take.began) }));
  }
  for (const take of takes.filter((each) => each.at)) {
    const open = await isOpen(take);
    while (await sendBatch(take, open)) await onSent();
    // It stays for one more round, in case another tab is still saving its last piece.
    if (!open && emptied.delete(take.id)) await remove("takes", take.id);
    else if (!open) emptied.add(take.id);
  }
}

async function sendBatch(take, open) {
  let pieces = await all("pieces", piecesOf(take.id), BATCH);
  if (pieces.length < (open ? BATCH : 1)) return false;
  if (pieces.length === BATCH) pieces = untilQuietest(pieces);
  const { start } = pieces[0];
  const query = { take: take.id, at: take.at / 1000 + start / RATE, missed: start ? 0 : take.missed };
  await request("/record/audio", query, new Blob(unbroken(pieces).map((piece) => piece.pcm)));
  await remove("pieces", piecesOf(take.id, unbroken(pieces).at(-1).start));
  return true;
}

// The hub transcribes what it has when no more comes, so a batch should not end within a word.
function untilQuietest(pieces) {
  const quietest = pieces.slice(-LOOKS_BACK).reduce((best, each) => (each.level <= best.level ? each : best));
  return pieces.slice(0, pieces.indexOf(quietest) + 1);
}

// A piece is missing where the phone was too full to keep it.
const unbroken = (pieces) => pieces.filter((piece, index) => piece.start === pieces[0].start + index * PIECE);

// Gives the hub's status of a file, after sending it if the hub does not have it.
export async function sendFile({ id, name, lastModified, file }, onProgress) {
  try {
    return await request("/record/files", { id });
  } catch (error) {
    if (error.status !== 404) throw error;
  }
  try {
    await file.slice(0, 1).arrayBuffer();
    return await request("/record/files", { id, name, modified: Math.max(lastModified, 0) / 1000 }, file, onProgress);
  } catch (error) {
    if (error instanceof DOMException) return { state: "failed", message: "it is no longer on this device, or is a folder" };
    if (error.status === 400 || error.status === 413) return { state: "failed", message: error.message };
    if (error.status === 507) return { state: "waiting", message: error.message };
    throw error;
  }
}
