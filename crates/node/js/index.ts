// A guardrail for the tool calls of AI agents, inside the agent's own process.

import { fileURLToPath } from "node:url";

import { type Chat, type Form, native, type Opened, type Ruling, type Told } from "./native.js";
import { Foreign, fromJson, jsonText, toJson } from "./values.js";

export type Provider = "mcp" | "openai" | "openai-responses" | "anthropic" | "gemini" | "bedrock";
/** A JSON object. Its members are typed loosely, since only the registry knows them. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type JsonObject = Record<string, any>;
/** A plain object, or its JSON as a string or as bytes. */
export type Arguments = object | string | Uint8Array | null;

export interface Settings {
  /** The folder for memory and rate buckets, which other processes may share. With none, they last as the guard does. */
  state?: string;
  audit?: string;
  expectDigest?: string;
  record?: string;
  shadow?: boolean;
  /** The tools do not share this file system. */
  remote?: boolean;
}

export interface CallOptions {
  /** A person has said yes to this call. */
  approved?: boolean;
  /** A null for an optional argument means that it was left out, as in OpenAI's strict mode. */
  strict?: boolean;
  callId?: string;
}

export interface ResultOptions {
  /** The tool ran and reported an error. */
  failed?: boolean;
  /** The result is MCP's `CallToolResult`. */
  mcp?: boolean;
}

/** The registry cannot be used. The message has its source frames. */
export class RegistryError extends Error {
  override name = "RegistryError";
}

export class Refused extends Error {
  override name = "Refused";

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** The tool ran, and the model may not have its result. */
export class ResultWithheld extends Refused {
  override name = "ResultWithheld";
}

const SETTINGS = ["state", "audit", "expectDigest", "record", "shadow", "remote"];

function raise(told: Told): void {
  if (told === null) return;
  const { code, message } = JSON.parse(told);
  throw code === "RESULT_WITHHELD" ? new ResultWithheld(code, message) : new Refused(code, message);
}

function inRegistry<T>(run: () => T): T {
  try {
    return run();
  } catch (error) {
    throw new RegistryError((error as Error).message);
  }
}

/** A misspelt option would leave a guard without its state or its pin. */
function only<T extends object>(options: T, known: string[]): T {
  const other = Object.keys(options).find((name) => !known.includes(name));
  if (other !== undefined) throw new TypeError(`there is no option ${JSON.stringify(other)}`);
  return options;
}

const pathOf = (file: string | URL): string => (typeof file === "string" ? file : fileURLToPath(file));

class Source {
  constructor(
    readonly file?: string,
    readonly text?: string,
    readonly tools?: string,
  ) {}
}

/** A registry and its state. */
export class Guard {
  readonly #opened: Opened;

  constructor(registry: string | URL, settings: Settings = {}) {
    const { file, text, tools } = registry instanceof Source ? registry : new Source(pathOf(registry));
    only(settings, SETTINGS);
    this.#opened = inRegistry(() => native.open(file, text, tools, settings));
  }

  static fromText(text: string, settings?: Settings): Guard {
    return new Guard(new Source(undefined, text) as never, settings);
  }

  /** The registry that `aontu tools import` makes of a tool list, met with a policy's file or its text. */
  static fromTools(tools: object | string, policy: string | URL | { text: string } = { text: "" }, settings?: Settings): Guard {
    const isFile = typeof policy === "string" || policy instanceof URL;
    const source = new Source(isFile ? pathOf(policy) : undefined, isFile ? undefined : policy.text, jsonText(tools));
    return new Guard(source as never, settings);
  }

  /** A new conversation, or with `id` the principal's one of that name. The id must never come from the model. */
  conversation(options: { session?: object | string; id?: string } = {}): Conversation {
    const { session, id } = only(options, ["session", "id"]);
    return new Conversation(native.conversation(this.#opened, jsonText(session ?? {}), id));
  }

  /** One tool as a model is told of it, whatever the session. */
  tool(name: string, provider: Provider = "mcp", { strict = false } = {}): JsonObject | undefined {
    const entry = native.tool(this.#opened, name, provider, strict);
    return entry === null ? undefined : JSON.parse(entry);
  }

  /** The report of `aontu vet --format json`. A string or bytes are read as JSON. */
  vet(at: string, data: unknown): JsonObject {
    return JSON.parse(native.vet(this.#opened, at, jsonText(data)));
  }

  why(path: string): JsonObject {
    return JSON.parse(native.why(this.#opened, path));
  }

  /** Takes up an edit of the registry's files, and says whether there was one. */
  refresh(): boolean {
    return inRegistry(() => native.refresh(this.#opened));
  }

  get digest(): string {
    return inRegistry(() => native.digest(this.#opened));
  }

  /** Why each tool that `fromTools` could not import is refused. */
  get leftOut(): string[] {
    return native.leftOut(this.#opened);
  }
}

let rulingOf: (decision: Decision) => Ruling | null;

/** The methods that end in `Async` leave the event loop free while they wait for a state folder. */
export class Conversation {
  readonly #chat: Chat;

  /** @internal */
  constructor(chat: Chat) {
    this.#chat = chat;
  }

  get id(): string | undefined {
    return native.conversationId(this.#chat) ?? undefined;
  }

  /** Takes note of the user's own words. Give it nothing that a tool or the model wrote. */
  said(text: string): void {
    raise(native.said(this.#chat, text));
  }

  async saidAsync(text: string): Promise<void> {
    raise(await native.saidAsync(this.#chat, text));
  }

  /** Decides and counts a call. Run the tool only if it is allowed, and with the decision's arguments. */
  decide(tool: string, sent?: Arguments, options?: CallOptions): Decision {
    const json = this.#read(tool, sent, options);
    return typeof json === "string" ? new Decision(tool, json, native.decide(this.#chat, tool, json, options)) : json;
  }

  async decideAsync(tool: string, sent?: Arguments, options?: CallOptions): Promise<Decision> {
    const json = this.#read(tool, sent, options);
    if (typeof json !== "string") return json;
    return new Decision(tool, json, await native.decideAsync(this.#chat, tool, json, options));
  }

  /** Whether `decide` would now ask for approval. Nothing is counted or recorded. */
  async wouldAsk(tool: string, sent?: Arguments, options?: CallOptions): Promise<boolean> {
    try {
      return await native.wouldAsk(this.#chat, tool, jsonText(sent ?? ""), options);
    } catch (error) {
      if (error instanceof Foreign) return false;
      throw error;
    }
  }

  /** Learns from an allowed call's result and returns it, or throws `ResultWithheld`. */
  observe<T>(decision: Decision, result: T, options?: ResultOptions): T {
    const ruling = rulingOf(decision);
    if (ruling !== null) raise(native.observe(this.#chat, ruling, ...this.#seen(ruling, result, options)));
    return result;
  }

  async observeAsync<T>(decision: Decision, result: T, options?: ResultOptions): Promise<T> {
    const ruling = rulingOf(decision);
    if (ruling !== null) raise(await native.observeAsync(this.#chat, ruling, ...this.#seen(ruling, result, options)));
    return result;
  }

  /** Takes back the updates of an allowed call that certainly did not run. */
  undo(decision: Decision): void {
    const ruling = rulingOf(decision);
    if (ruling !== null) raise(native.undo(this.#chat, ruling));
  }

  forget(): boolean {
    return native.forget(this.#chat);
  }

  /** The list that this session's model gets. */
  tools(provider: Provider = "mcp", { strict = false } = {}): JsonObject[] {
    return JSON.parse(native.tools(this.#chat, provider, strict));
  }

  mayCall(tool: string): boolean {
    return native.mayCall(this.#chat, tool);
  }

  /** The arguments as JSON, or the refusal of what has none. */
  #read(tool: string, sent: Arguments | undefined, options: CallOptions | undefined): string | Decision {
    try {
      return jsonText(sent ?? "");
    } catch (error) {
      if (!(error instanceof Foreign)) throw error;
      return new Decision(tool, "", native.refuse(this.#chat, tool, error.message, options?.callId));
    }
  }

  #seen(ruling: Ruling, result: unknown, { failed, mcp }: ResultOptions = {}): [Form, string] {
    if (failed) return ["failed", ""];
    try {
      if (!native.awaitsResult(this.#chat, ruling)) return ["unreadable", ""];
      if (typeof result === "string") return [mcp ? "mcp" : "text", jsonText(result)];
      return [mcp ? "mcp" : "value", toJson(result ?? null)];
    } catch (error) {
      if (error instanceof Foreign) return ["unreadable", ""];
      throw error;
    }
  }
}

export class Decision {
  readonly #tool: string;
  readonly #sent: string;
  /** Null for a call that is allowed as it was sent. */
  readonly #ruling: Ruling | null;

  static {
    rulingOf = (decision) => decision.#ruling;
  }

  /** @internal */
  constructor(tool: string, sent: string, ruling: Ruling | null) {
    this.#tool = tool;
    this.#sent = sent;
    this.#ruling = ruling;
  }

  get allowed(): boolean {
    return this.#ruling === null || native.isAllowed(this.#ruling);
  }

  get decision(): "allow" | "ask" | "refuse" {
    return this.allowed ? "allow" : this.toJSON().decision;
  }

  get tool(): string {
    return this.#tool;
  }

  /** A new copy of what was vetted, with identity and defaults. A refused call has none. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  get arguments(): any {
    const json = this.argumentsJson;
    return json === undefined ? undefined : fromJson(json);
  }

  get argumentsJson(): string | undefined {
    return this.#ruling === null ? this.#sent : (native.argumentsJson(this.#ruling) ?? undefined);
  }

  get code(): string | undefined {
    return this.#refusal().code;
  }

  /** For the model: why the call is not allowed, and how to repair it. */
  get message(): string {
    return this.#refusal().message ?? "";
  }

  get rules(): string[] {
    return this.#refusal().rules ?? [];
  }

  get findings(): JsonObject[] {
    return this.#refusal().findings ?? [];
  }

  /** For the person who is asked to approve the call. */
  get question(): string {
    return this.#ruling === null ? "" : native.question(this.#ruling);
  }

  /** What `aontu guard` prints. */
  toJSON(): JsonObject {
    const plain = () => `{"decision":"allow","tool":${JSON.stringify(this.#tool)},"arguments":${this.#sent}}`;
    return JSON.parse(this.#ruling === null ? plain() : native.rulingJson(this.#ruling));
  }

  #refusal(): JsonObject {
    return this.allowed ? {} : this.toJSON();
  }
}
