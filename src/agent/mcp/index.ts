import { join } from "node:path";
import type { Tool as RemoteTool } from "@modelcontextprotocol/sdk/types.js";
import { Refusal } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { createMask } from "../../util/secrets.ts";
import { count, fingerprint, head } from "../../util/text.ts";
import type { Tool, ToolResult } from "../tools/tool.ts";
import { readMcpConfig } from "./config.ts";
import type { McpConnection } from "./connection.ts";
import { resultOf } from "./result.ts";
import { mendSchema } from "./schema.ts";
import { foldersOf, type ServerFolders } from "./written-files.ts";

/** Providers take 128 tools at most, and names of 64 characters. */
const MAX_TOOLS = 100;
const NAME_CHARACTERS = 64;
const DESCRIPTION_CHARACTERS = 1000;

export interface Mcp {
  /** Grows as each server answers, and then stays the same in every request. */
  tools: Tool[];
  /** What went wrong and how to fix it. */
  notices: string[];
  /** Notices that name the tools whose schemas had to be simplified. */
  remarks: string[];
  /** Values from the configuration that must be masked. */
  secrets: string[];
  /** Resolves when every server has answered or failed. */
  ready: Promise<unknown>;
  close(): Promise<void>;
}

/** Starts connecting to the servers in `mcp.json`, and does not wait for them. */
export async function connectMcp(options: {
  dataDir: string;
  log: Log;
  environment: Record<string, string>;
  /** The settings file's variables, used where the environment lacks a variable. */
  fileVariables?: Record<string, string>;
  onNotice?(notice: string): void;
}): Promise<Mcp> {
  const file = join(options.dataDir, "mcp.json");
  const { servers, notices: problems } = await readMcpConfig(file, options.fileVariables);
  const secrets = servers.flatMap((server) => server.secrets);
  const mask = createMask(secrets);
  const tools: Tool[] = [];
  const notices: string[] = [];
  const remarks: string[] = [];
  let isClosed = false;
  const notify = (notice: string, list = notices): void => {
    if (isClosed) return;
    list.push(mask(notice));
    options.onNotice?.(mask(notice));
  };
  for (const problem of problems) notify(problem);

  const listings = await Promise.all(
    servers.map(async (server) => {
      const { McpConnection } = await import("./connection.ts");
      return { server, connection: new McpConnection(server, options.environment), remotes: [] as RemoteTool[] };
    }),
  );
  const connecting = listings.map(async (listing) => {
    const { server, connection } = listing;
    try {
      listing.remotes = (await connection.listTools())
        .filter(({ name }) => !server.excludeTools.includes(name) && (server.includeTools?.includes(name) ?? true))
        .toSorted((a, b) => (a.name < b.name ? -1 : 1));
      // Sorted by server name, whichever server answered first, so that a restart keeps the provider's cache.
      const all = new Map<string, Tool>();
      for (const { server, connection, remotes } of listings) {
        const folders = foldersOf(server, options.dataDir);
        for (const remote of remotes) {
          const name = nameOf(server.name, remote.name, all);
          all.set(name, toolOf(name, server.name, remote, connection, folders));
        }
      }
      tools.splice(0, tools.length, ...[...all.values()].slice(0, MAX_TOOLS));
      options.log.info(`MCP server ${server.name} offers ${count(listing.remotes.length, "tool")}`);
      const mended = listing.remotes
        .filter(({ inputSchema }) => mendSchema(inputSchema).isMended)
        .map(({ name }) => name);
      if (mended.length > 0)
        notify(
          `MCP server ${server.name}: simplified the schema of ${head(mended.join(", "), 300)}, which providers would refuse.`,
          remarks,
        );
    } catch (error) {
      const fix = `Check its ${"url" in server ? "url and headers" : "command"} in ${file} and restart.`;
      notify(`MCP server ${server.name} is unavailable (${connection.explain(error)}). ${fix}`);
      await connection.close();
    }
  });
  const ready = Promise.allSettled(connecting).then(() => {
    const excess = listings.flatMap(({ remotes }) => remotes).length - MAX_TOOLS;
    if (excess > 0)
      notify(`Left out ${count(excess, "MCP tool")} over the limit of ${MAX_TOOLS}. Remove a server from ${file}.`);
  });
  const close = async (): Promise<void> => {
    isClosed = true;
    await Promise.allSettled(listings.map(({ connection }) => connection.close()));
  };
  return { tools, notices, remarks, secrets, ready, close };
}

function nameOf(server: string, tool: string, taken: ReadonlyMap<string, Tool>): string {
  const name = `mcp_${server}_${tool}`.replace(/[^\w-]/g, "_");
  if (name.length <= NAME_CHARACTERS && !taken.has(name)) return name;
  const suffix = `_${fingerprint(JSON.stringify([server, tool]))}`;
  return name.slice(0, NAME_CHARACTERS - suffix.length) + suffix;
}

function toolOf(
  name: string,
  server: string,
  remote: RemoteTool,
  connection: McpConnection,
  folders: ServerFolders | undefined,
): Tool {
  const risk = remote.annotations?.readOnlyHint ? undefined : `it may change things through the MCP server ${server}`;
  return {
    name,
    kind: "other",
    description: head(remote.description ?? remote.name, DESCRIPTION_CHARACTERS),
    parameters: mendSchema(remote.inputSchema).schema,
    isOptional: true,
    async run(input, { signal, approve, workspace }): Promise<ToolResult> {
      if (typeof input !== "object" || Array.isArray(input)) throw new Refusal("The arguments must be a JSON object.");
      await approve(`${name} ${JSON.stringify(input)}`, risk);
      const startedAt = Date.now();
      try {
        return await resultOf(await connection.call(remote.name, { ...input }, signal), {
          workspace,
          folders,
          startedAt,
        });
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof Refusal) return { text: error.message, failed: true };
        const text = `MCP server ${server} failed (${connection.explain(error)}). The call's outcome is unknown.`;
        return { text, failed: true };
      }
    },
  };
}
