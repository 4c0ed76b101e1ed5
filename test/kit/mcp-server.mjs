// An MCP server on stdio whose tools only note that they ran: node mcp-server.mjs LOG_FILE
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const inputSchema = { type: "object", properties: { path: { type: "string" } } };
const tools = ["list_messages", "send_message", "write_file"].map((name) => ({ name, description: name, inputSchema }));

function resultOf({ method, params }) {
  if (method === "initialize") {
    const serverInfo = { name: "office", version: "1" };
    return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo };
  }
  if (method === "tools/list") return { tools };
  if (method !== "tools/call") return {};
  appendFileSync(process.argv[2], `${params.name}\n`);
  return { content: [{ type: "text", text: `${params.name} ran` }], isError: params.arguments?.path === "missing" };
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if (request.id !== undefined)
    console.log(JSON.stringify({ jsonrpc: "2.0", id: request.id, result: resultOf(request) }));
}
