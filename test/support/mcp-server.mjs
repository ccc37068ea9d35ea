import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

export const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const thisFile = fileURLToPath(import.meta.url);
const say = (text) => ({ content: [{ type: "text", text }] });

function createMcpServer() {
  const server = new McpServer({ name: "example", version: "1.0.0" });
  const annotations = { readOnlyHint: true };
  server.registerTool("add", { inputSchema: { a: z.number(), b: z.number() }, annotations }, ({ a, b }) =>
    say(String(a + b)),
  );
  server.registerTool("repeat", { inputSchema: { text: z.string(), times: z.number() } }, ({ text, times }) =>
    say(text.repeat(times)),
  );
  server.registerTool("variable", { inputSchema: { name: z.string() } }, ({ name }) => say(`${process.env[name]}`));
  server.registerTool("pid", {}, () => say(String(process.pid)));
  server.registerTool("picture", {}, () => ({ content: [{ type: "image", mimeType: "image/png", data: PIXEL }] }));
  server.registerTool("write", { inputSchema: { path: z.string(), reply: z.string() } }, ({ path, reply }) => {
    writeFileSync(path, Buffer.from(PIXEL, "base64"));
    return say(reply);
  });
  server.registerTool("fail", {}, () => ({ ...say("No such ticket."), isError: true }));
  server.registerTool("hang", { inputSchema: { marker: z.string() } }, async ({ marker }, { signal }) => {
    writeFileSync(marker, "started");
    await once(signal, "abort");
    writeFileSync(marker, "cancelled");
    return say("Cancelled.");
  });
  for (const name of ["same.name", "same_name", "long".repeat(20)]) server.registerTool(name, {}, () => say(name));
  return server;
}

/** An `mcpServers` entry that runs this file as a local server. */
export function stdioServer(env = {}) {
  return { command: process.execPath, args: [thisFile], env };
}

/** The same server over streamable HTTP on loopback, behind a bearer token. */
export async function startHttpServer(token, { port = 0, lost = [404, ""] } = {}) {
  // Imported here, so that a local server starts without it.
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const sessions = new Map();
  const http = createServer(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${token}`) return void response.writeHead(401).end("Bad token");
    const id = request.headers["mcp-session-id"];
    if (typeof id === "string")
      return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(lost[0]).end(lost[1]);
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (session) => void sessions.set(session, transport),
    });
    await createMcpServer().connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(http.listen(port, "127.0.0.1"), "listening");
  return {
    entry: {
      url: `http://127.0.0.1:${http.address().port}/mcp`,
      headers: { Authorization: `Bearer ${token}` },
    },
    forgetSessions: () => sessions.clear(),
    async close() {
      const closed = new Promise((resolve) => http.close(resolve));
      http.closeAllConnections();
      await closed;
    },
  };
}

if (process.argv[1] === thisFile) await createMcpServer().connect(new StdioServerTransport());
