// What the conformance suite asks for by name, on the official SDK. It serves 2026-07-28 and the earlier revisions over
// HTTP, and prints its URL. With --legacy it serves only the earlier ones, and keeps sessions.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import process from "node:process";
import { setTimeout as pause } from "node:timers/promises";

import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import {
  McpServer,
  ResourceTemplate,
  acceptedContent,
  createMcpHandler,
  fromJsonSchema,
  inputRequired,
} from "@modelcontextprotocol/server";

/** @import { CallToolResult, ContentBlock, InputRequiredResult, ServerContext } from "@modelcontextprotocol/server" */

/** @type {(text: string) => ContentBlock} */
const text = (text) => ({ type: "text", text });
/** @type {(...content: ContentBlock[]) => CallToolResult} */
const result = (...content) => ({ content });
/** @type {ContentBlock} */
const image = { type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" };
/** @type {(uri: string) => ContentBlock} */
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "Embedded." } });
/** @type {(...names: string[]) => ReturnType<typeof fromJsonSchema<Record<string, string>>>} */
const strings = (...names) =>
  fromJsonSchema({
    type: "object",
    properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
    required: names,
  });

/** @type {(field: string, type?: "string" | "boolean") => ReturnType<typeof inputRequired.elicit>} */
const question = (field, type = "string") =>
  inputRequired.elicit({
    message: `Give ${field}.`,
    requestedSchema: { type: "object", properties: { [field]: Object({ type }) }, required: [field] },
  });
const sample = inputRequired.createMessage({
  messages: [{ role: "user", content: { type: "text", text: "Say something." } }],
  maxTokens: 10,
});

/** @typedef {(context: ServerContext) => CallToolResult | InputRequiredResult | Promise<CallToolResult>} Tool */

/** Asks until it has every answer, and then gives them back.
 * @type {(inputRequests: Record<string, typeof sample>, requestState?: string) => Tool} */
const asking =
  (inputRequests, requestState) =>
  ({ mcpReq }) =>
    Object.keys(inputRequests).every((key) => mcpReq.inputResponses?.[key]) && mcpReq.requestState() === requestState
      ? result(text(`state-ok ${JSON.stringify(mcpReq.inputResponses)}`))
      : inputRequired({ inputRequests, requestState });

/** @type {(properties: object) => Tool} */
const filling = (properties) =>
  asking({ form: inputRequired.elicit({ message: "Fill it in.", requestedSchema: Object({ type: "object", properties }) }) });
const titled = ["value1", "value2"].map((value) => ({ const: value, title: value }));

/** @param {ServerContext} context */
async function logging({ mcpReq }) {
  for (const step of ["one", "two", "three"]) {
    await mcpReq.log("info", step);
    await pause(50);
  }
  return result(text("Logged."));
}

/** @type {Record<string, Tool>} */
const tools = {
  test_simple_text: () => result(text("Some text.")),
  test_image_content: () => result(image),
  test_audio_content: () => result({ type: "audio", mimeType: "audio/wav", data: "UklGRg==" }),
  test_embedded_resource: () => result(embedded("test://embedded-resource")),
  test_multiple_content_types: () => result(text("Three kinds."), image, embedded("test://mixed")),
  test_error_handling: () => ({ ...result(text("It always fails.")), isError: true }),
  test_tool_with_logging: logging,
  test_logging_tool: logging,
  test_reconnection: logging,
  async test_tool_with_progress({ mcpReq }) {
    const progressToken = mcpReq._meta?.progressToken;
    for (const progress of progressToken === undefined ? [] : [0, 50, 100]) {
      await mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress, total: 100 } });
      await pause(50);
    }
    return result(text("Done."));
  },
  test_missing_capability: asking({ sample }),
  test_streaming_elicitation: asking({ user_name: question("name") }),
  test_input_required_result_elicitation: asking({ user_name: question("name") }),
  test_input_required_result_sampling: asking({ capital_question: sample }),
  test_input_required_result_list_roots: asking({ client_roots: inputRequired.listRoots() }),
  test_input_required_result_request_state: asking({ confirm: question("ok", "boolean") }, "one"),
  test_input_required_result_multiple_inputs: asking(
    { user_name: question("name"), greeting: sample, client_roots: inputRequired.listRoots() },
    "three",
  ),
  test_input_required_result_multi_round: (context) =>
    acceptedContent(context.mcpReq.inputResponses, "step1") || context.mcpReq.requestState() === "second"
      ? asking({ step2: question("color") }, "second")(context)
      : asking({ step1: question("name") }, "first")(context),
  test_input_required_result_tampered_state: asking({ confirm: question("ok", "boolean") }, "sealed"),
  test_input_required_result_capabilities: asking({ sample }),
  test_elicitation_sep1034_defaults: filling({
    name: { type: "string", default: "John Doe" },
    age: { type: "integer", default: 30 },
    score: { type: "number", default: 95.5 },
    status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
    verified: { type: "boolean", default: true },
  }),
  test_elicitation_sep1330_enums: filling({
    untitledSingle: { type: "string", enum: ["option1", "option2"] },
    titledSingle: { type: "string", oneOf: titled },
    legacyEnum: { type: "string", enum: ["opt1", "opt2"], enumNames: ["One", "Two"] },
    untitledMulti: { type: "array", items: { type: "string", enum: ["option1", "option2"] } },
    titledMulti: { type: "array", items: { anyOf: titled } },
  }),
  test_trigger_tool_change() {
    modern.notify.toolsChanged();
    sessions.forEach(({ server }) => server.sendToolListChanged());
    return result(text("Told."));
  },
  test_trigger_prompt_change() {
    modern.notify.promptsChanged();
    sessions.forEach(({ server }) => server.sendPromptListChanged());
    return result(text("Told."));
  },
};

/** @param {string} state */
function verify(state) {
  if (!["one", "three", "first", "second", "sealed"].includes(state)) {
    throw new Error("The state was changed.");
  }
}

function fixtures() {
  const capabilities = { logging: {}, completions: {}, resources: { subscribe: true } };
  const server = new McpServer({ name: "fixtures", version: "1" }, { capabilities, requestState: { verify } });
  const description = "A fixture.";
  for (const [name, tool] of Object.entries(tools)) {
    server.registerTool(name, { description }, tool);
  }
  server.registerTool("test_sampling", { description, inputSchema: strings("prompt") }, (_, context) =>
    asking({ sample })(context),
  );
  server.registerTool("test_elicitation", { description, inputSchema: strings("message") }, (_, context) =>
    asking({ user: question("username") })(context),
  );
  const routed = { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } };
  server.registerTool("test_routed", { description, inputSchema: fromJsonSchema(Object(routed)) }, (sent) =>
    result(text(JSON.stringify(sent))),
  );

  for (const name of ["static-text", "watched-resource"]) {
    server.registerResource(name, `test://${name}`, { description }, ({ href }) => ({
      contents: [{ uri: href, mimeType: "text/plain", text: "Some text." }],
    }));
  }
  server.registerResource("static-binary", "test://static-binary", { description }, ({ href }) => ({
    contents: [{ uri: href, mimeType: "image/png", blob: "iVBORw0KGgo=" }],
  }));
  const template = new ResourceTemplate("test://template/{id}/data", { list: undefined });
  server.registerResource("template", template, { description }, ({ href }, { id }) => ({
    contents: [{ uri: href, mimeType: "application/json", text: JSON.stringify({ id }) }],
  }));
  server.server.setRequestHandler("resources/subscribe", () => ({}));
  server.server.setRequestHandler("resources/unsubscribe", () => ({}));
  server.server.setRequestHandler("completion/complete", () => ({ completion: { values: ["one"] } }));

  /** @type {(...parts: ContentBlock[]) => { messages: { role: "user", content: ContentBlock }[] }} */
  const prompt = (...parts) => ({ messages: parts.map((content) => ({ role: "user", content })) });
  server.registerPrompt("test_simple_prompt", { description }, () => prompt(text("A prompt.")));
  server.registerPrompt("test_prompt_with_image", { description }, () => prompt(image, text("What is it?")));
  server.registerPrompt("test_prompt_with_arguments", { description, argsSchema: strings("arg1", "arg2") }, (sent) =>
    prompt(text(`${sent.arg1} ${sent.arg2}`)),
  );
  const argsSchema = strings("resourceUri");
  server.registerPrompt("test_prompt_with_embedded_resource", { description, argsSchema }, (sent) =>
    prompt(embedded(sent.resourceUri)),
  );
  server.registerPrompt("test_input_required_result_prompt", { description }, (context) =>
    Object(context).mcpReq.inputResponses?.user_context
      ? prompt(text("Thanks."))
      : inputRequired({ inputRequests: { user_context: question("context") } }),
  );
  return server;
}

const modern = createMcpHandler(fixtures);
/** @type {Map<unknown, { server: McpServer, transport: NodeStreamableHTTPServerTransport }>} */
const sessions = new Map();

/** @type {import("node:http").RequestListener} */
async function legacy(request, response) {
  let transport = sessions.get(request.headers["mcp-session-id"])?.transport;
  if (!transport) {
    const id = randomUUID();
    transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    const server = fixtures();
    sessions.set(id, { server, transport });
    await server.connect(transport);
  }
  await transport.handleRequest(request, response);
}

const listener = createServer(process.argv.includes("--legacy") ? legacy : toNodeHandler(modern));
listener.listen(0, "127.0.0.1", () => process.stdout.write(`http://127.0.0.1:${Object(listener.address()).port}/mcp\n`));
