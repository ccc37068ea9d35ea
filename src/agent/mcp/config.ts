import { mkdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { parseEnv } from "node:util";
import { type ParseError, parse } from "jsonc-parser";
import { z } from "zod";
import { decodeText } from "../../util/decode.ts";
import { codeOf, messageOf } from "../../util/errors.ts";
import { secretsOf } from "./secrets.ts";
import { Variables } from "./variables.ts";

const texts = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String)).default({});
const localSchema = z.object({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: texts,
  cwd: z.string().optional(),
});
const envFileSchema = z.object({ envFile: z.string().optional() });
const remoteSchema = z.object({
  type: z
    .string()
    .refine((type) => type !== "sse", "use the server's streamable HTTP address, not SSE")
    .optional(),
  url: z.url({ protocol: /^https?$/ }),
  headers: texts,
});
const choiceSchema = z.object({
  includeTools: z.array(z.string()).optional(),
  excludeTools: z.array(z.string()).default([]),
});
const table = z.record(z.string(), z.unknown()).optional();
const fileSchema = z
  .object({
    mcpServers: table,
    servers: table,
    mcp: table,
    inputs: z.array(z.object({ id: z.string(), password: z.boolean().optional() })).catch([]),
  })
  .refine(({ mcpServers, servers, mcp }) => mcpServers ?? servers ?? mcp);

type Server = z.output<typeof localSchema> | z.output<typeof remoteSchema>;
export type McpServerConfig = { name: string; secrets: string[] } & z.output<typeof choiceSchema> & Server;

/** The usable servers in name order. A bad entry produces a notice, and the other servers still work. */
export async function readMcpConfig(
  file: string,
  fileVariables: Record<string, string> = {},
): Promise<{ servers: McpServerConfig[]; notices: string[] }> {
  let written: z.output<typeof fileSchema>;
  try {
    const errors: ParseError[] = [];
    const parsed = parse(decodeText(await readFile(file)), errors, { allowTrailingComma: true });
    if (errors[0]) throw new SyntaxError(`is not valid JSON at position ${errors[0].offset}`);
    // VS Code's settings.json holds the whole file under `mcp`, where opencode has the servers themselves.
    written = fileSchema.parse(parsed?.mcp?.servers ? parsed.mcp : parsed);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return { servers: [], notices: [] };
    const fix = 'Make it read {"mcpServers": {"name": {"command": "…"}}} and restart.';
    return { servers: [], notices: [`MCP is off: ${file} ${problemOf(error)}. ${fix}`] };
  }
  const entries = { ...written.mcp, ...written.servers, ...written.mcpServers };
  const passwords = written.inputs.filter(({ password }) => password).map(({ id }) => id);
  const servers: McpServerConfig[] = [];
  const notices: string[] = [];
  for (const name of Object.keys(entries).sort()) {
    const entry = withStandardNames(Object(entries[name]));
    if (String(entry.disabled) === "true" || String(entry.enabled) === "false") continue;
    try {
      const variables = new Variables(fileVariables, passwords);
      const server = readServer(entry, join(dirname(file), "mcp"), variables);
      const secrets = [...new Set([...variables.secrets, ...secretsOf(server)])];
      servers.push({ ...server, ...choiceSchema.parse(entry), name, secrets });
    } catch (error) {
      const issues = error instanceof z.ZodError ? error.issues : [];
      const problems =
        issues.map((issue) => `${issue.path.join(".")}: ${issue.message}`).join("; ") || messageOf(error);
      notices.push(`MCP server ${name} is skipped (${problems}). Correct it in ${file} and restart.`);
    }
  }
  return { servers, notices };
}

/** Each editor has its own names for the same fields. */
function withStandardNames(entry: Record<string, unknown>): Record<string, unknown> {
  const { command, args } = entry;
  return {
    ...entry,
    ...(Array.isArray(command) && { command: command[0], args: command.slice(1).concat(args ?? []) }),
    env: entry.env ?? entry.environment,
    url: entry.httpUrl ?? entry.url ?? entry.serverUrl,
    excludeTools: entry.excludeTools ?? entry.disabledTools,
  };
}

/** A local server starts in `folder`. In the project's folder, it could run the agent's files outside the sandbox. */
function readServer(entry: Record<string, unknown>, folder: string, variables: Variables): Server {
  const { type, url, headers } = entry;
  if (url !== undefined) return remoteSchema.parse(variables.fillIn({ type, url, headers }));
  const { env: written, ...start } = localSchema.parse(entry);
  const { envFile } = variables.fillIn(envFileSchema.parse(entry));
  const fromFile = envFile ? parseEnv(decodeText(readFileSync(resolve(folder, envFile)))) : {};
  const env = texts.parse({ ...fromFile, ...variables.fillIn(written) });
  // Servers such as mcp-remote fill in their own variables, which keeps a secret off the command line.
  const { command, args, cwd = "" } = variables.fillIn(start, Object.keys(env));
  mkdirSync(folder, { recursive: true });
  return { command, args, cwd: resolve(folder, cwd), env };
}

function problemOf(error: unknown): string {
  if (error instanceof z.ZodError) return "has no mcpServers, servers or mcp object";
  return error instanceof SyntaxError ? error.message : `cannot be read (${messageOf(error)})`;
}
