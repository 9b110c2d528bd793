// For a server of the MCP SDK, version 1 or 2: `guardServer(server, "policy.aon")`, once its tools are registered.

import { createHash } from "node:crypto";

import { Door, type Options, type Policy } from "./door.js";
import { type Decision, type JsonObject, ResultWithheld } from "./index.js";

type Handler = (request: JsonObject, context: JsonObject) => Promise<JsonObject>;

/** What this needs of the SDK's `Server`. Version 1 has no middleware, so the handlers themselves are wrapped. */
interface Server {
  _requestHandlers?: Map<string, Handler>;
  getClientCapabilities(): JsonObject | undefined;
  elicitInput(params: object): Promise<{ action: string }>;
}

const APPROVAL = "aontu_approval";
const CAPABILITIES = "io.modelcontextprotocol/clientCapabilities";

/**
 * Guards an `McpServer` or a `Server`. A question is an elicitation, where the client can take one. A server hears no
 * user, so `said()` is not met.
 */
export function guardServer<T extends object>(given: T, policy: Policy, options: Options<JsonObject> = {}): T {
  const server = ("server" in given ? given.server : given) as Server;
  const handlers = server._requestHandlers;
  const [list, call] = [handlers?.get("tools/list"), handlers?.get("tools/call")];
  if (!handlers || !list || !call) throw new TypeError("register the server's tools before guarding it");

  let opened: Door<JsonObject> | undefined;
  const doorOf = async (context: JsonObject): Promise<Door<JsonObject>> => {
    if (opened !== undefined) return opened;
    const tools: JsonObject[] = [];
    let cursor: string | undefined;
    do {
      const page = await list({ method: "tools/list", params: cursor ? { cursor } : {} }, context);
      tools.push(...page.tools);
      cursor = page.nextCursor;
    } while (cursor);
    return (opened ??= new Door(policy, tools, options));
  };

  handlers.set("tools/list", async (request, context) => {
    const door = await doorOf(context);
    const [chat, page] = [await door.chat(context), await list(request, context)];
    const offered = (page.tools as JsonObject[]).filter(({ name }) => chat.mayCall(name));
    return { ...page, tools: offered.map((tool) => ({ ...tool, ...door.guard.tool(tool.name) })) };
  });

  handlers.set("tools/call", async (request, context) => {
    const chat = await (await doorOf(context)).chat(context);
    const [name, sent] = [`${request.params?.name}`, request.params?.arguments];
    let decision = await chat.decideAsync(name, sent);
    if (decision.decision === "ask") {
      const answer = await ask(server, context, decision);
      if (typeof answer === "object") return answer;
      if (answer) decision = await chat.decideAsync(name, sent, { approved: true });
    }
    if (!decision.allowed) return failure(decision.message);
    let result;
    try {
      result = await call({ ...request, params: { ...request.params, arguments: decision.arguments } }, context);
    } catch (error) {
      await chat.observeAsync(decision, undefined, { failed: true });
      throw error;
    }
    try {
      const failed = result.resultType === "input_required";
      await chat.observeAsync(decision, JSON.stringify(result), { mcp: true, failed });
    } catch (error) {
      if (error instanceof ResultWithheld) return failure(error.message);
      throw error;
    }
    return result;
  });
  return given;
}

const failure = (text: string): JsonObject => ({ content: [{ type: "text", text }], isError: true });

/** The person's answer, or the result that has the client fetch it and call again. */
async function ask(server: Server, context: JsonObject, decision: Decision): Promise<boolean | JsonObject> {
  const params = { mode: "form", message: decision.question, requestedSchema: { type: "object", properties: {} } };
  const stateless: JsonObject | undefined = context.mcpReq?.envelope?.[CAPABILITIES];
  if (!(stateless ?? server.getClientCapabilities())?.elicitation) return false;
  if (stateless === undefined) return (await server.elicitInput(params)).action === "accept";
  // An answer holds only for the question that was shown.
  const requestState = createHash("sha256").update(`${decision.question}${decision.argumentsJson}`).digest("hex");
  const answer = context.mcpReq.inputResponses?.[APPROVAL];
  if (answer !== undefined && context.mcpReq.requestState() === requestState) return answer.action === "accept";
  return { resultType: "input_required", requestState, inputRequests: { [APPROVAL]: { method: "elicitation/create", params } } };
}
