// The official TypeScript client. It takes a URL, a token, "legacy" or a revision, and a JSON list of [tool, arguments].
// It approves whatever it is asked, and prints what it saw.

import process from "node:process";
import { URL } from "node:url";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, token, era, calls] = process.argv.slice(2);
const client = new Client(
  { name: "client", version: "1" },
  { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: era === "legacy" ? era : { pin: era } } },
);
let questions = 0;
client.setRequestHandler("elicitation/create", ({ params }) => {
  questions += 1;
  const fields = "requestedSchema" in params ? Object.entries(params.requestedSchema.properties) : [];
  return { action: "accept", content: Object.fromEntries(fields.map(([name, { type }]) => [name, type === "boolean" || "yes"])) };
});
const requestInit = { headers: { authorization: `Bearer ${token}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));

const tools = (await client.listTools()).tools.map(({ name }) => name);
const results = [];
let progress = 0;
for (const [name, sent] of JSON.parse(calls)) {
  const { content, isError } = await client.callTool({ name, arguments: sent }, { onprogress: () => void (progress += 1) });
  results.push([isError ?? false, content.map((part) => (part.type === "text" ? part.text : "")).join("")]);
}
const version = client.getNegotiatedProtocolVersion();
await client.close();
process.stdout.write(JSON.stringify({ version, tools, results, questions, progress }));
