// @ts-check
// The same job and the same arguments as ../jsonschema, on Ajv.

import { createReadStream, readFileSync } from "node:fs";
import process from "node:process";
import { Ajv2020 } from "ajv/dist/2020.js";

const [schemasFile, dataFile, mode] = process.argv.slice(2);
/** @type {Record<string, object>} */
const schemas = JSON.parse(readFileSync(schemasFile, "utf8"));
const ajv = new Ajv2020({ strict: false, validateFormats: false });

/** @param {boolean} isValid */
const verdict = (isValid) => (isValid ? '{"verdict":"valid"}\n' : '{"verdict":"invalid"}\n');

/** @returns {Promise<boolean>} */
async function stream() {
  const validators = new Map(Object.entries(schemas).map(([name, schema]) => [name, ajv.compile(schema)]));
  let allValid = true;
  let partial = "";
  for await (const chunk of createReadStream(dataFile, { encoding: "utf8", highWaterMark: 128 << 10 })) {
    const lines = (partial + chunk).split("\n");
    partial = lines.pop() ?? "";
    let answers = "";
    for (const line of lines) {
      const call = JSON.parse(line);
      const isValid = validators.get(call.tool)?.(call) === true;
      allValid &&= isValid;
      if (mode === "lines") answers += verdict(isValid);
    }
    if (answers) process.stdout.write(answers);
  }
  return allValid;
}

/** @returns {boolean} */
function single() {
  const isValid = ajv.validate(schemas[mode], JSON.parse(readFileSync(dataFile, "utf8")));
  process.stdout.write(verdict(isValid));
  return isValid;
}

const isValid = mode === "count" || mode === "lines" ? await stream() : single();
process.exitCode = isValid ? 0 : 1;
