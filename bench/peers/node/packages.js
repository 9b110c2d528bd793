// @ts-check
// packages.js NAME REGISTRY SCHEMAS CALLS: the table's rows for Node.js. Only calls that all admit are timed.

import assert from "node:assert";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import process from "node:process";
import { Ajv2020 } from "ajv/dist/2020.js";
import { z } from "zod";

const ROUNDS = 25;
const { Guard } = createRequire(import.meta.url)(process.env.AONTU_GUARD ?? "../../../crates/node");
const [name, registry, schemasFile, callsFile] = process.argv.slice(2);
const chat = new Guard(registry).conversation();
const ajv = new Ajv2020({ strict: false, validateFormats: false });
const [zods, ajvs] = [new Map(), new Map()];
for (const [tool, call] of Object.entries(JSON.parse(readFileSync(schemasFile, "utf8")))) {
  try {
    ajvs.set(tool, ajv.compile(call.properties.arguments));
    zods.set(tool, z.fromJSONSchema(call.properties.arguments));
  } catch {
    // A peer cannot read this schema, so its calls are left out.
  }
}

/** @typedef {{tool: string, text: string, sent: object}} Call */
/** @type {Record<string, Record<string, (call: Call) => boolean>>} */
const jobs = {
  text: {
    "Node `decide`": ({ tool, text }) => chat.decide(tool, text).allowed,
    "the same, and `.arguments`": ({ tool, text }) => chat.decide(tool, text).arguments !== undefined,
    zod: ({ tool, text }) => zods.get(tool).safeParse(JSON.parse(text)).success,
    Ajv: ({ tool, text }) => ajvs.get(tool)(JSON.parse(text)),
  },
  objects: {
    "Node `decide`": ({ tool, sent }) => chat.decide(tool, sent).allowed,
    zod: ({ tool, sent }) => zods.get(tool).safeParse(sent).success,
    Ajv: ({ tool, sent }) => ajvs.get(tool)(sent),
  },
};

const lines = readFileSync(callsFile, "utf8").trim().split("\n");
const calls = lines
  .map((line) => JSON.parse(line))
  .map(({ tool, arguments: sent }) => ({ tool, sent, text: JSON.stringify(sent) }))
  .filter((call) => zods.has(call.tool) && Object.values(jobs.text).every((admits) => admits(call)));
assert(calls.length > 0.9 * lines.length, `${calls.length}`);

/** @param {(call: Call) => boolean} admits */
function timed(admits) {
  const start = process.hrtime.bigint();
  assert(calls.every(admits));
  return Number(process.hrtime.bigint() - start) / calls.length;
}

for (const [source, programs] of Object.entries(jobs)) {
  const rounds = Array.from({ length: ROUNDS }, () => Object.values(programs).map(timed));
  const costs = rounds[0].map((_, index) => rounds.map((round) => round[index]).sort((a, b) => a - b)[ROUNDS >> 1]);
  for (const [index, program] of Object.keys(programs).entries()) {
    const against = (costs[index] / costs[0]).toFixed(2);
    process.stdout.write(`| ${name} | ${source} | ${program} | ${costs[index].toFixed(0)} ns | ${against}x |\n`);
  }
}
