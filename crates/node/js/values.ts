// JavaScript values as the JSON that they stand for, and back. Each property is read once, and no `toJSON` is run.

const MOST_LEVELS = 512;
const MOST_CHARACTERS = 256 << 20;
const MOST_STEPS = 20;

/** A value that has no JSON. */
export class Foreign extends TypeError {}

/** A string or bytes are JSON already. */
export function jsonText(value: unknown): string {
  if (typeof value === "string") {
    if (!value.isWellFormed()) throw new Foreign("$: a string with a lone surrogate is no text.");
    return value;
  }
  if (!(value instanceof Uint8Array)) return toJson(value);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(value);
  } catch {
    throw new Foreign("$: the text is not UTF-8.");
  }
}

export function toJson(root: unknown): string {
  const open: object[] = [];
  const steps: (string | number)[] = [];
  let json = "";

  const foreign = (cause: string): Foreign => {
    const shown = (step: string | number) => (/^\w+$/.test(`${step}`) ? step : JSON.stringify(`${step}`.slice(0, 200)));
    return new Foreign(`${["$", ...steps.slice(0, MOST_STEPS).map(shown)].join(".")}: ${cause}.`);
  };

  const text = (value: string): string => {
    if (!value.isWellFormed()) throw foreign("a string with a lone surrogate is no text");
    return JSON.stringify(value);
  };

  const member = (step: string | number, value: unknown): void => {
    steps.push(step);
    write(value);
    steps.pop();
  };

  const container = (value: object): void => {
    if (open.includes(value)) throw foreign("this value holds itself");
    if (open.push(value) > MOST_LEVELS) throw foreign("this is nested past the limit of 512 levels");
    if (Array.isArray(value)) {
      json += "[";
      for (let index = 0, length = value.length; index < length; index++) {
        if (index > 0) json += ",";
        member(index, value[index]);
      }
      json += "]";
    } else {
      // A plain object of any realm has nothing above its prototype.
      const prototype: object | null = Object.getPrototypeOf(value);
      if (prototype !== null && Object.getPrototypeOf(prototype) !== null) {
        throw foreign(`an instance of ${prototype.constructor?.name ?? "a class"} has no JSON`);
      }
      if (Object.getOwnPropertySymbols(value).some((key) => Object.prototype.propertyIsEnumerable.call(value, key))) {
        throw foreign("a key must be a string");
      }
      let separator = "";
      json += "{";
      for (const key of Object.keys(value)) {
        const inner = (value as Record<string, unknown>)[key];
        // As everywhere in JavaScript, such a property is one that is not there.
        if (inner === undefined) continue;
        json += `${separator}${text(key)}:`;
        separator = ",";
        member(key, inner);
      }
      json += "}";
    }
    open.pop();
  };

  const write = (value: unknown): void => {
    if (typeof value === "string") json += text(value);
    else if (typeof value === "number") {
      if (!Number.isFinite(value)) throw foreign("NaN and infinity are no JSON numbers");
      // With an exponent, it comes back as a number and not as a bigint.
      json += Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : value;
    } else if (typeof value === "boolean" || typeof value === "bigint" || value === null) json += value;
    else if (typeof value === "object") container(value);
    else throw foreign(`a value of the type ${typeof value} has no JSON`);
    // A value that holds another twice may double at each level.
    if (json.length > MOST_CHARACTERS) throw foreign("as JSON, this is past the limit of 256 MiB");
  };

  try {
    write(root);
  } catch (error) {
    throw error instanceof Foreign ? error : foreign("reading this value threw an error");
  }
  return json;
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** `JSON.parse`, but an integer that a number cannot hold is a bigint. */
export function fromJson<T>(json: string): T {
  if (!/\d{16}/.test(json)) return JSON.parse(json);
  // Valid JSON has no lone surrogate, so no string of its own starts with this.
  const mark = "\ud800";
  const isBig = (token: string) => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  const marked = json.replace(TOKEN, (token) => (isBig(token) ? `"${mark}${token}"` : token));
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === "string" && /^\ud800-?\d/.test(value) ? BigInt(value.slice(1)) : value,
  );
}
