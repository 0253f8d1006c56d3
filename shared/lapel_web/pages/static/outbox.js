// What waits on this device for the hub, in IndexedDB: takes, their pieces of sound, and files.

const opened = new Promise((resolve, reject) => {
  const request = indexedDB.open("lapel-outbox", 1);
  request.onupgradeneeded = () => {
    request.result.createObjectStore("takes", { keyPath: "id" });
    request.result.createObjectStore("pieces", { keyPath: ["take", "start"] });
    request.result.createObjectStore("files", { keyPath: "id" });
  };
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

async function run(name, mode, ask) {
  const transaction = (await opened).transaction(name, mode);
  const request = ask(transaction.objectStore(name));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

export const put = (name, value) => run(name, "readwrite", (store) => store.put(value));
export const remove = (name, key) => run(name, "readwrite", (store) => store.delete(key));
export const all = (name, range, most) => run(name, "readonly", (store) => store.getAll(range, most));
export const count = (name) => run(name, "readonly", (store) => store.count());
export const piecesOf = (take, last = Infinity) => IDBKeyRange.bound([take, 0], [take, last]);
export const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export function addFile(file, confirmed) {
  const { name, lastModified } = file;
  return put("files", { id: newId(), name, lastModified, file, confirmed, added: Date.now() });
}
