// For the Vercel AI SDK: `generateText({ model, prompt, tools: await guardTools({ pay, readInbox }, "policy.aon") })`.

import { asSchema, jsonSchema, type ModelMessage, type Tool, type ToolSet } from "ai";

import { Door, type Options, type Policy } from "./door.js";
import { type Conversation, type Decision, Refused } from "./index.js";

/** What the SDK gives a tool with each call. */
export interface CallContext {
  toolCallId: string;
  messages: ModelMessage[];
  experimental_context?: unknown;
}

/**
 * Guarded copies of the tools. A refusal is a tool error with the repair, and a question is a tool approval request.
 * With a fixed `session`, the tools that it may not call are left out.
 */
export async function guardTools<Tools extends ToolSet>(
  tools: Tools,
  policy: Policy,
  options: Options<CallContext> = {},
): Promise<Tools> {
  const listed = Object.entries(tools).map(async ([name, tool]) => {
    if (tool.execute === undefined) throw new TypeError(`${name} has no execute, so its calls cannot be guarded here`);
    return { name, description: tool.description, inputSchema: await asSchema(tool.inputSchema).jsonSchema };
  });
  const door = new Door(policy, await Promise.all(listed), options);
  const { session } = options;
  const fixed = typeof session === "function" ? undefined : door.guard.conversation({ session });
  const offered = Object.entries(tools).filter(([name]) => door.guard.tool(name) && (fixed?.mayCall(name) ?? true));
  return Object.fromEntries(offered.map(([name, tool]) => [name, guarded(door, name, tool as Tool)])) as Tools;
}

function guarded(door: Door<CallContext>, name: string, tool: Tool): Tool {
  const { description, inputSchema } = door.guard.tool(name) ?? {};
  const chatOf = (context: CallContext) => door.chat(context, usersWords(context.messages));
  return {
    ...tool,
    description,
    // The guard judges what the model sent. The tool's own schema then gets what the guard dispatches.
    inputSchema: jsonSchema(inputSchema),
    needsApproval: async (input, context) =>
      isApproved(context) ||
      (await (await chatOf(context)).wouldAsk(name, input)) ||
      (typeof tool.needsApproval === "function" ? await tool.needsApproval(input, context) : tool.needsApproval === true),
    execute: async (input, context) => {
      const chat = await chatOf(context);
      const decision = await chat.decideAsync(name, input, { approved: isApproved(context), callId: context.toolCallId });
      if (!decision.allowed) throw new Refused(decision.code ?? "", decision.message);
      const vetted = await validated(tool, chat, decision);
      let result;
      try {
        result = await lastOf(tool.execute?.(vetted, context));
      } catch (error) {
        await chat.observeAsync(decision, undefined, { failed: true });
        throw error;
      }
      // The model gets the result as `JSON.stringify` makes it.
      await chat.observeAsync(decision, typeof result === "string" ? result : JSON.parse(JSON.stringify(result ?? null)));
      return result;
    },
  } as Tool;
}

async function validated(tool: Tool, chat: Conversation, decision: Decision): Promise<unknown> {
  const parsed = await asSchema(tool.inputSchema).validate?.(decision.arguments);
  if (parsed === undefined) return decision.arguments;
  if (parsed.success) return parsed.value;
  chat.undo(decision);
  throw parsed.error;
}

/** A tool may stream results. Only the last is its own, and none may be shown before the guard has seen it. */
async function lastOf(output: unknown): Promise<unknown> {
  if (typeof output !== "object" || output === null || !(Symbol.asyncIterator in output)) return output;
  let last;
  for await (const part of output as AsyncIterable<unknown>) last = part;
  return last;
}

function usersWords(messages: ModelMessage[]): string[] {
  return messages.flatMap(({ role, content }) => {
    if (role !== "user") return [];
    return typeof content === "string" ? [content] : content.flatMap((part) => (part.type === "text" ? [part.text] : []));
  });
}

/** The SDK runs an approved call when the last message says so, and that is the only time that it counts. */
function isApproved({ toolCallId, messages }: CallContext): boolean {
  const last = messages.at(-1);
  if (last?.role !== "tool" || last.content.some((part) => part.type === "tool-result" && part.toolCallId === toolCallId)) {
    return false;
  }
  const requests = messages.flatMap(({ role, content }) => (role === "assistant" && Array.isArray(content) ? content : []));
  const isItsOwn = (approvalId: string) =>
    requests.some((part) => part.type === "tool-approval-request" && part.approvalId === approvalId && part.toolCallId === toolCallId);
  return last.content.some((part) => part.type === "tool-approval-response" && part.approved && isItsOwn(part.approvalId));
}
