import { readFile } from "node:fs/promises";
import { z } from "zod";
import { codeOf, messageOf } from "../util/errors.ts";
import { decodeText } from "../util/text.ts";

const variables = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String)).default({});
const localSchema = z.object({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: variables,
  cwd: z.string().optional(),
});
const remoteSchema = z.object({
  type: z
    .string()
    .refine((type) => type !== "sse", "use the server's streamable HTTP address, not SSE")
    .optional(),
  url: z.url({ protocol: /^https?$/ }),
  headers: variables,
});
const fileSchema = z.object({ mcpServers: z.record(z.string(), z.unknown()) });

export type McpServerConfig = { name: string } & (z.output<typeof localSchema> | z.output<typeof remoteSchema>);

const SECRET_NAME = /key|token|secret|passw|auth|credential|cookie|(^|_)pat$/i;

/** The usable servers in name order. One bad entry is a notice and leaves the others working. */
export async function readMcpConfig(file: string): Promise<{ servers: McpServerConfig[]; notices: string[] }> {
  let entries: Record<string, unknown>;
  try {
    entries = fileSchema.parse(JSON.parse(decodeText(await readFile(file)))).mcpServers;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return { servers: [], notices: [] };
    const fix = 'Make it read {"mcpServers": {"name": {"command": "…"}}} and restart.';
    return { servers: [], notices: [`MCP is off: ${file} ${problemOf(error)}. ${fix}`] };
  }
  const servers: McpServerConfig[] = [];
  const notices: string[] = [];
  for (const name of Object.keys(entries).sort()) {
    const entry = Object(entries[name]);
    if (entry.disabled === true) continue;
    const parsed = ("url" in entry ? remoteSchema : localSchema).safeParse(entry);
    if (parsed.success) servers.push({ ...parsed.data, name });
    else {
      const problems = parsed.error.issues.map((issue) => `${issue.path.join(".")}: ${issue.message}`).join("; ");
      notices.push(`MCP server ${name} is skipped (${problems}). Correct it in ${file} and restart.`);
    }
  }
  return { servers, notices };
}

function problemOf(error: unknown): string {
  if (error instanceof z.ZodError) return "has no mcpServers object";
  if (!(error instanceof SyntaxError)) return `cannot be read (${messageOf(error)})`;
  // The parser's own message can quote the file, secrets included.
  return `is not valid JSON${/ at position \d+/.exec(error.message)?.[0] ?? ""}`;
}

export function secretsOf(server: McpServerConfig): string[] {
  const named =
    "url" in server
      ? [...Object.entries(server.headers), ...new URL(server.url).searchParams]
      : Object.entries(server.env);
  const addresses = "url" in server ? [server.url] : [...server.args, ...Object.values(server.env)];
  return [
    ...named.filter(([name]) => SECRET_NAME.test(name)).map(([, value]) => value.replace(/^(Bearer|Basic) +/i, "")),
    ...addresses.flatMap((address) => /:\/\/[^/:@]*:([^/@]+)@/.exec(address)?.[1] ?? []),
  ];
}
