// The functions of `src/`, which take and give JSON text.

import { readdirSync } from "node:fs";
import { createRequire } from "node:module";

declare const kind: unique symbol;
export type Handle<Kind> = { readonly [kind]: Kind };
export type Opened = Handle<"guard">;
export type Chat = Handle<"conversation">;
export type Ruling = Handle<"ruling">;
export type Form = "value" | "text" | "mcp" | "failed" | "unreadable";
/** A refusal's code and message as JSON, or null. */
export type Told = string | null;

interface Native {
  open(file: string | undefined, text: string | undefined, tools: string | undefined, options: object): Opened;
  leftOut(guard: Opened): string[];
  digest(guard: Opened): string;
  refresh(guard: Opened): boolean;
  vet(guard: Opened, at: string, json: string): string;
  why(guard: Opened, path: string): string;
  tool(guard: Opened, name: string, provider: string, strict: boolean): string | null;
  conversation(guard: Opened, session: string, id: string | undefined): Chat;
  conversationId(chat: Chat): string | null;
  said(chat: Chat, text: string): Told;
  saidAsync(chat: Chat, text: string): Promise<Told>;
  decide(chat: Chat, tool: string, json: string, occasion: object | undefined): Ruling | null;
  decideAsync(chat: Chat, tool: string, json: string, occasion: object | undefined): Promise<Ruling | null>;
  wouldAsk(chat: Chat, tool: string, json: string, occasion: object | undefined): Promise<boolean>;
  refuse(chat: Chat, tool: string, cause: string, callId: string | undefined): Ruling;
  awaitsResult(chat: Chat, ruling: Ruling): boolean;
  observe(chat: Chat, ruling: Ruling, form: Form, text: string): Told;
  observeAsync(chat: Chat, ruling: Ruling, form: Form, text: string): Promise<Told>;
  undo(chat: Chat, ruling: Ruling): Told;
  forget(chat: Chat): boolean;
  tools(chat: Chat, provider: string, strict: boolean): string;
  mayCall(chat: Chat, tool: string): boolean;
  isAllowed(ruling: Ruling): boolean;
  rulingJson(ruling: Ruling): string;
  argumentsJson(ruling: Ruling): string | null;
  question(ruling: Ruling): string;
}

const platform = `${process.platform}-${process.arch}`;
const file = readdirSync(__dirname).find((name) => name.startsWith(`aontu.${platform}`) && name.endsWith(".node"));
if (file === undefined) throw new Error(`aontu-guard has no build for ${platform}: run \`npm run build\` in its source`);

export const native: Native = createRequire(__filename)(`./${file}`);
