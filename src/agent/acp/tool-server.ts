import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { McpServer } from "@agentclientprotocol/sdk";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import type { Tool, ToolResult } from "../tools/tool.ts";

const NAME = "goalpost";
/** A script for agents that speak MCP only over stdio. It posts each line to the server, and prints the answer. */
const BRIDGE = `readline.createInterface({ input: process.stdin }).on("line", async (body) => {
  const headers = { authorization: process.env.MCP_BEARER, "content-type": "application/json", accept: "application/json, text/event-stream" };
  http.request(process.argv[1], { method: "POST", headers }, (input) =>
    readline.createInterface({ input }).on("line", (line) => line.startsWith("data: ") && console.log(line.slice(6))),
  ).end(body);
});`;

export interface ToolServer {
  /** The MCP server entry with which an agent reaches this server. */
  entry(speaksHttp: boolean): McpServer;
  close(): void;
}

/** `left` aborts when the agent stops waiting for the result. */
type Call = (tool: Tool, input: unknown, left: AbortSignal) => Promise<ToolResult>;

/** Serves the tools on loopback, under a token that lasts for one turn. */
export async function serveTools(tools: readonly Tool[], call: Call): Promise<ToolServer> {
  const bearer = `Bearer ${randomUUID()}`;
  const http = createServer(async (request, response) => {
    if (request.headers.authorization !== bearer) return void response.writeHead(403).end();
    if (request.method !== "POST") return void response.writeHead(405).end();
    const server = mcpServer(tools, call);
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    response.on("close", () => void server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response).catch(() => response.destroy());
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`;
  return {
    entry: (speaksHttp) =>
      speaksHttp
        ? { type: "http", name: NAME, url, headers: [{ name: "Authorization", value: bearer }] }
        : {
            name: NAME,
            command: process.execPath,
            args: ["-e", BRIDGE, url],
            env: [{ name: "MCP_BEARER", value: bearer }],
          },
    close() {
      http.close();
      http.closeAllConnections();
    },
  };
}

function mcpServer(tools: readonly Tool[], call: Call): Server {
  const server = new Server({ name: NAME, version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: tools.map(({ name, description, parameters }) => ({
      name,
      description,
      inputSchema: { ...parameters, type: "object" as const },
    })),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
    const tool = tools.find(({ name }) => name === params.name);
    const unknown: ToolResult = { text: `Not run: there is no tool called ${params.name}.`, failed: true };
    const { text, failed, images = [] } = tool ? await call(tool, params.arguments ?? {}, signal) : unknown;
    const pictures = images.map(({ mediaType, base64 }) => ({ type: "image", mimeType: mediaType, data: base64 }));
    return { content: [{ type: "text", text }, ...pictures], isError: failed };
  });
  return server;
}

/** Matches `mcp__goalpost__ask_user`, `mcp.goalpost.ask_user`, `goalpost_ask_user` or `ask_user (goalpost MCP Server)`. */
export function namesOneOf(tools: readonly Tool[], title: string): boolean {
  const [, after, before] = /^(?:Tool: |mcp[_.]+)?goalpost[_./]+([\w-]+)$|^([\w-]+) \(goalpost /.exec(title) ?? [];
  return tools.some(({ name }) => name === (after ?? before));
}
