// The service worker. It keeps the empty recorder and the static files, and never stores an answer
// that it passes on, so no memory can reach its cache.

import { addFile } from "./outbox.js";

const PATIENCE = 4000; // a VPN that is down drops requests rather than refusing them
const STAYS_OFFLINE = 5000;
let failedAt = 0;

export function serve(shell) {
  addEventListener("install", (event) => event.waitUntil(install(shell)));
  addEventListener("activate", (event) => event.waitUntil(activate(shell)));
  addEventListener("fetch", (event) => {
    const answer = route(event.request, shell);
    if (answer) event.respondWith(answer);
  });
}

async function install(shell) {
  const paths = [shell.page, ...shell.files];
  // A hub that has just been locked redirects to its unlock page.
  const requests = paths.map((path) => new Request(path, { credentials: "omit", redirect: "error" }));
  await (await caches.open(shell.version)).addAll(requests);
  await skipWaiting();
}

async function activate(shell) {
  for (const name of await caches.keys()) if (name !== shell.version) await caches.delete(name);
  await clients.claim();
}

function route(request, shell) {
  const path = new URL(request.url).pathname;
  if (request.method === "POST" && path === "/record/share") return share(request);
  if (request.method !== "GET") return null;
  if (path === "/record") return freshOrKept(request, shell.page);
  if (request.mode === "navigate") return fetch(request).catch(() => Response.redirect("/record"));
  if (!shell.files.includes(path)) return null;
  return Date.now() - failedAt < STAYS_OFFLINE ? caches.match(path) : freshOrKept(request, path);
}

// The recorder also opens when the hub is locked or the login has run out.
async function freshOrKept(request, kept) {
  const late = new Promise((resolve) => setTimeout(resolve, PATIENCE));
  const response = await Promise.race([fetch(request).catch(() => null), late]);
  if (response?.ok) return response;
  if (!response) failedAt = Date.now();
  return (await caches.match(kept)) ?? response ?? Response.error();
}

// Any site can post this form, so what it brings waits until the owner confirms it.
async function share(request) {
  const form = await request.formData();
  const files = form.getAll("files").filter((file) => file.size);
  const text = [form.get("text"), form.get("url")].filter(Boolean).join("\n");
  if (!files.length && text) files.push(new File([text], "Shared text.txt"));
  try {
    for (const file of files) await addFile(file, false);
  } catch {
    return Response.redirect("/record?unshared", 303);
  }
  return Response.redirect("/record", 303);
}
