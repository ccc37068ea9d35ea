import { join } from "node:path";
import type { CallToolResult, Tool as RemoteTool } from "@modelcontextprotocol/sdk/types.js";
import { Refusal } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { createMask } from "../util/secrets.ts";
import { count, fingerprint, head } from "../util/text.ts";
import { imageOf } from "./images.ts";
import { readMcpConfig, secretsOf } from "./mcp-config.ts";
import type { McpConnection } from "./mcp-connection.ts";
import type { Tool, ToolResult } from "./types.ts";

/** Providers take 128 tools at most, and names of 64 characters. */
const MAX_TOOLS = 100;
const NAME_CHARACTERS = 64;
const DESCRIPTION_CHARACTERS = 1000;

export interface Mcp {
  tools: Tool[];
  /** What went wrong and how to fix it, for the operator. */
  notices: string[];
  /** Values from the configuration that must be masked. */
  secrets: string[];
  close(): Promise<void>;
}

/** The tools of the servers in `mcp.json`. The list is read once, so that it stays the same in every request. */
export async function connectMcp(options: {
  dataDir: string;
  log: Log;
  environment: Record<string, string>;
}): Promise<Mcp> {
  const file = join(options.dataDir, "mcp.json");
  const { servers, notices } = await readMcpConfig(file);
  const listings = await Promise.all(
    servers.map(async (server) => {
      const { McpConnection } = await import("./mcp-connection.ts");
      const connection = new McpConnection(server, options.environment);
      const remotes = await connection.listTools().catch(async (error) => {
        const fix = `Check its ${"url" in server ? "url and headers" : "command"} in ${file} and restart.`;
        notices.push(`MCP server ${server.name} is unavailable (${connection.explain(error)}). ${fix}`);
        await connection.close();
        return [];
      });
      options.log.debug({ server: server.name, tools: remotes.length }, "Listed MCP tools");
      return { server: server.name, connection, remotes };
    }),
  );

  const tools = new Map<string, Tool>();
  for (const { server, connection, remotes } of listings) {
    for (const remote of remotes.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
      const name = nameOf(server, remote.name, tools);
      tools.set(name, toolOf(name, server, remote, connection));
    }
  }
  if (tools.size > MAX_TOOLS) {
    const excess = count(tools.size - MAX_TOOLS, "MCP tool");
    notices.push(`Left out ${excess} over the limit of ${MAX_TOOLS}. Remove a server from ${file}.`);
  }
  const secrets = servers.flatMap(secretsOf);
  return {
    tools: [...tools.values()].slice(0, MAX_TOOLS),
    notices: notices.map(createMask(secrets)),
    secrets,
    close: async () => void (await Promise.allSettled(listings.map(({ connection }) => connection.close()))),
  };
}

function nameOf(server: string, tool: string, taken: ReadonlyMap<string, Tool>): string {
  const name = `mcp_${server}_${tool}`.replace(/[^\w-]/g, "_");
  if (name.length <= NAME_CHARACTERS && !taken.has(name)) return name;
  const suffix = `_${fingerprint(JSON.stringify([server, tool]))}`;
  return name.slice(0, NAME_CHARACTERS - suffix.length) + suffix;
}

function toolOf(name: string, server: string, remote: RemoteTool, connection: McpConnection): Tool {
  const { $schema: _dialect, ...schema } = remote.inputSchema;
  const risk = remote.annotations?.readOnlyHint ? undefined : `it may change things through the MCP server ${server}`;
  return {
    name,
    description: head(remote.description ?? remote.name, DESCRIPTION_CHARACTERS),
    parameters: { properties: {}, ...schema },
    async run(input, { signal, approve }): Promise<ToolResult> {
      if (typeof input !== "object" || Array.isArray(input)) throw new Refusal("The arguments must be a JSON object.");
      await approve(`${name} ${JSON.stringify(input)}`, risk);
      try {
        return resultOf(await connection.call(remote.name, { ...input }, signal));
      } catch (error) {
        signal.throwIfAborted();
        const text = `MCP server ${server} failed (${connection.explain(error)}). The call's outcome is unknown.`;
        return { text, failed: true };
      }
    },
  };
}

/** The turn masks and caps the text, as for every tool. */
function resultOf({ content, structuredContent, isError }: CallToolResult): ToolResult {
  const result: ToolResult = { text: "", failed: isError === true };
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return part.uri;
    if (part.type === "resource" && "text" in part.resource) return part.resource.text;
    const image = part.type === "image" && imageOf(Buffer.from(part.data, "base64"));
    if (!image) return `[${part.type} left out: too large, or of a kind that cannot be shown]`;
    result.images = [...(result.images ?? []), image];
    return "[image]";
  });
  return { ...result, text: parts.join("\n") || JSON.stringify(structuredContent) || "(no output)" };
}
