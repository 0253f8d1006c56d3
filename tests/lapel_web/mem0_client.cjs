// Uses Mem0's TypeScript client as a program would. Arguments: the host, a token, a read-only one.
const assert = require("node:assert/strict");
const { MemoryClient } = require("mem0ai");

const [host, apiKey, readOnlyKey] = process.argv.slice(2);
const client = new MemoryClient({ apiKey, host });
const say = (content, options) => client.add([{ role: "user", content }], options);
const texts = (page) => page.results.map((each) => each.memory);
const names = (page) => page.results.map((each) => each.name);
const ana = { filters: { user_id: "ana" } };

async function memories() {
  await say("I love sushi.", { userId: "ana", metadata: { appName: "chat" } });
  await say("I hate sushi.", { userId: "ana", metadata: { appName: "chat" } });
  const [found] = (await client.search("sushi", { ...ana, topK: 1 })).results;
  assert.deepEqual([found.memory, found.userId], ["I hate sushi.", "ana"]);
  assert.deepEqual(found.metadata, { appName: "chat" });
  const steps = await client.history(found.id);
  assert.deepEqual(steps.map((step) => step.newMemory), ["I love sushi.", "I hate sushi."]);

  await client.update(found.id, { text: "I hate ramen." });
  assert.equal((await client.get(found.id)).memory, "I hate ramen.");
  await client.batchUpdate([{ memoryId: found.id, text: "I hate udon." }]);
  const [plain] = (await say("The gate is blue.", { userId: "ana", infer: false })).results;
  const first = await client.getAll({ ...ana, page: 1, pageSize: 1 });
  const second = await client.getAll({ ...ana, page: 2, pageSize: 1 });
  assert.deepEqual([...texts(first), ...texts(second)].sort(), ["I hate udon.", "The gate is blue."]);
  assert.ok(first.next && !second.next);

  const reader = new MemoryClient({ apiKey: readOnlyKey, host });
  assert.equal((await reader.getAll(ana)).count, 2);
  await assert.rejects(reader.delete(found.id), /only reads/);
  await client.delete(found.id, { deleteLinked: true });
  await client.batchDelete([plain.id]);
  await assert.rejects(client.get(found.id), /No memory has that id/);
  await client.deleteAll({ userId: "ana" });
  assert.equal((await client.getAll(ana)).count, 0);
}

async function users() {
  const all = ["a/b", "ben", "cleo", "dan", "민수"];
  for (const userId of all) await say("The gate is blue.", { userId, infer: false });
  const pages = [];
  for (const page of [1, 2, 3, 4]) pages.push(await client.users({ page, pageSize: 2 }));
  assert.deepEqual(pages.flatMap(names), all);
  assert.deepEqual(pages.map((page) => [page.count, !!page.previous, !!page.next]), [
    [5, false, true], [5, true, true], [5, true, false], [5, true, false],
  ]);
  assert.deepEqual(names(await client.users({ page: 1 })), all);
  await say("The shed is red.", { userId: "ben", infer: false, timestamp: 1772539200 });
  const [ben] = (await client.users({ page: 2, pageSize: 1 })).results;
  assert.deepEqual([ben.type, ben.totalMemories], ["user", 2]);
  assert.ok(Date.parse(ben.createdAt) === 1772539200000 && ben.updatedAt > ben.createdAt);
  await assert.rejects(client.users({ page: -1 }), /page/);

  await client.deleteUsers({ userId: "a/b" });
  await client.deleteUser({ entity_id: "ben", entity_type: "user" });
  assert.deepEqual(names(await client.users()), all.slice(2));
  await client.deleteUsers();
  assert.deepEqual(await client.users(), { count: 0, next: null, previous: null, results: [] });
}

client.ping().then(memories).then(users);
