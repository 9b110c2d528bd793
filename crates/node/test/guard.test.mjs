import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { TextEncoder } from "node:util";

import { Guard, RegistryError, ResultWithheld } from "aontu-guard";

const REGISTRY = `
principal: []
memory: spent: keep: total
argschemas: {
  keep: close({ it: top })
  count: close({ n: integer, step: *1 | integer })
  spend: close({ amount: integer & min(1) })
  read: close({})
}
tools: spend: { on_call: spent: argument(amount), rules: budget: require: amount: max(sub(100, recall(spent))) }
tools: read: returns: { ok: true }
`;
const guard = Guard.fromText(REGISTRY);
const chat = guard.conversation();

const nested = (levels) => Array.from({ length: levels }).reduce((inner) => [inner], []);

test("CommonJS gets the same classes", () => {
  assert.equal(createRequire(import.meta.url)("aontu-guard").Guard, Guard);
});

test("what has no JSON is refused at its place", () => {
  const cycle = [];
  cycle.push(cycle);
  const throwing = Object.defineProperty({}, "a", { enumerable: true, get: () => assert.fail() });
  for (const [it, message] of [
    [NaN, "$.it: NaN"],
    [[1, Infinity], "$.it.1: NaN"],
    [cycle, "$.it.0: this value holds itself"],
    [{ [Symbol("a")]: 1 }, "$.it: a key must be a string"],
    [{ a: "\ud800" }, "$.it.a: a string with a lone surrogate"],
    [new Map(), "$.it: an instance of Map"],
    [new Date(), "$.it: an instance of Date"],
    [{ toJSON: () => 1 }, "$.it.toJSON: a value of the type function"],
    [[undefined], "$.it.0: a value of the type undefined"],
    [throwing, "threw an error"],
    [nested(100_000), "past the limit of 512 levels"],
  ]) {
    const decision = chat.decide("keep", { it });
    assert.deepEqual([decision.allowed, decision.code, decision.arguments], [false, "INVALID_JSON", undefined]);
    assert.ok(decision.message.includes(message), decision.message);
  }
});

test("a value comes back as it went", () => {
  for (const it of [2n ** 200n, 0.1, 1e300, 'é"\\\n\0😀', "9007199254740993", [[], {}], nested(500), true, null]) {
    assert.deepEqual(chat.decide("keep", { it }).arguments, { it });
  }
  assert.equal(chat.decide("keep", new TextEncoder().encode('{"it":9007199254740993}')).arguments.it, 2n ** 53n + 1n);
});

test("__proto__ is an ordinary key", () => {
  const { it } = chat.decide("keep", JSON.parse('{"it":{"__proto__":{"a":1}}}')).arguments;
  assert.deepEqual([Object.keys(it), it.a], [["__proto__"], undefined]);
  assert.equal(chat.decide("count", JSON.parse('{"n":1,"__proto__":{}}')).allowed, false);
  assert.equal(chat.decide("__proto__").code, "UNKNOWN_QUERY");
});

test("a boolean is no integer", () => {
  assert.deepEqual(chat.decide("count", { n: 1 }).arguments, { n: 1, step: 1 });
  assert.equal(chat.decide("count", { n: true }).findings[0].path, "$.argschemas.count.n");
});

test("what is dispatched is a copy of what was read once", () => {
  let reads = 0;
  const sent = { it: Object.defineProperty({}, "a", { enumerable: true, get: () => ++reads }) };
  const decision = chat.decide("keep", sent);
  sent.it = 0;
  decision.arguments.it = 0;
  assert.deepEqual(decision.arguments, { it: { a: 1 } });
});

test("bad text is a refusal", () => {
  for (const text of ['{"it":1,"it":2}', '{"it":', "[]", Uint8Array.of(255), '{"it":"\ud800"}', '{"it":1} 2']) {
    assert.equal(chat.decide("keep", text).decision, "refuse");
  }
});

test("calls on the thread pool share one budget, which outlives the guard", async (t) => {
  const state = mkdtempSync(join(tmpdir(), "aontu-"));
  t.after(() => rmSync(state, { recursive: true }));
  const resumed = () => Guard.fromText(REGISTRY, { state }).conversation({ id: "one" });
  const chat = resumed();
  const decisions = await Promise.all(Array.from({ length: 300 }, () => chat.decideAsync("spend", { amount: 1 })));
  assert.equal(decisions.filter(({ allowed }) => allowed).length, 100);
  assert.deepEqual(resumed().decide("spend", { amount: 1 }).rules, ["budget"]);
});

test("a result is withheld", () => {
  assert.deepEqual(chat.observe(chat.decide("read"), { ok: true }), { ok: true });
  for (const result of [{ ok: false }, new Map()]) {
    assert.throws(() => chat.observe(chat.decide("read"), result), ResultWithheld);
  }
});

test("the other verbs", () => {
  assert.match(guard.digest, /^aonb3-/);
  assert.deepEqual([1, "1"].map((n) => guard.vet("$.argschemas.count", { n }).verdict), ["valid", "invalid"]);
  assert.match(JSON.stringify(guard.why("$.argschemas.count.n")), /integer/);
  assert.deepEqual(chat.tools("openai").map((tool) => tool.function.name), ["keep", "count", "spend", "read"]);
});

test("a broken registry or option throws", () => {
  assert.throws(() => Guard.fromText("a: 1 & 2"), (error) => error instanceof RegistryError && error.message.includes("a: 1 & 2"));
  assert.throws(() => Guard.fromText(REGISTRY, { stat: "folder" }), TypeError);
});
