// @ts-check
// The same job and the same arguments as ../commands, on cc-safety-net. It only judges the lines.

import { readFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import process from "node:process";
import { checkCommand } from "cc-safety-net/api";

const [cwd, file, rounds] = process.argv.slice(2);
const lines = readFileSync(file, "utf8").trimEnd().split("\n");
/** @type {number[]} */
const times = [];
for (let round = 0; round < Number(rounds); round += 1) {
  for (const command of lines) {
    const start = performance.now();
    checkCommand({ command, cwd });
    times.push((performance.now() - start) / 1000);
  }
}
process.stdout.write(`${times.sort((a, b) => a - b)[times.length >> 1]}\n`);
