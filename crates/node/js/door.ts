// What every adapter shares: opening the guard, finding the conversation, and hearing the user.

import { createHash as hash } from "node:crypto";
import { resolve } from "node:path";

import { type Conversation, Guard, type JsonObject, type Settings } from "./index.js";
import { toJson } from "./values.js";

/** The file of a policy to lay over the framework's own tools, or a guard with a whole registry. */
export type Policy = string | URL | Guard;

/** `session` and `conversation` may be functions of the framework's context. */
export interface Options<Context> extends Settings {
  session?: object | ((context: Context) => object);
  conversation?: string | ((context: Context) => string);
  /** False where the messages in the user's name are not the user's own, as in a subagent. */
  hear?: boolean;
}

const MOST_HEARD = 10_000;

// An application may make its tools afresh for each request, and a new guard would have no memory.
const guards = new Map<string, Guard>();
const heard = new WeakMap<Guard, Set<string>>();

function open(policy: Policy, tools: JsonObject[], settings: Settings): Guard {
  if (policy instanceof Guard) {
    if (Object.keys(settings).length > 0) throw new TypeError(`give ${Object.keys(settings)} to the Guard itself`);
    return policy;
  }
  const list = JSON.stringify(tools);
  const key = JSON.stringify([policy instanceof URL ? policy.href : resolve(policy), settings, list]);
  let guard = guards.get(key);
  if (guard === undefined) {
    guards.set(key, (guard = Guard.fromTools(list, policy, settings)));
    guard.leftOut.forEach((cause) => process.emitWarning(cause));
  }
  return guard;
}

export class Door<Context> {
  readonly guard: Guard;
  readonly #options: Options<Context>;

  /** `tools` are in the shape of MCP's list. */
  constructor(policy: Policy, tools: JsonObject[], { session, conversation, hear, ...settings }: Options<Context>) {
    this.guard = open(policy, tools, settings);
    this.#options = { session, conversation, hear };
  }

  /** The caller's conversation, which hears what it has not heard yet. */
  async chat(context: Context, said: string[] = []): Promise<Conversation> {
    const { session: given, conversation, hear } = this.#options;
    const session: object = typeof given === "function" ? given(context) : (given ?? {});
    const id = typeof conversation === "function" ? conversation(context) : (conversation ?? "");
    const chat = this.guard.conversation({ session, id });
    const known = heard.get(this.guard) ?? new Set();
    heard.set(this.guard, known);
    for (const text of hear === false ? [] : said) {
      const key = hash("sha256").update(toJson([session, id, text.toWellFormed()])).digest("base64");
      if (known.has(key)) continue;
      await chat.saidAsync(text);
      if (known.size >= MOST_HEARD) known.clear();
      known.add(key);
    }
    return chat;
  }
}
