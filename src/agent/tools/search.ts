import { statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { isInside } from "../../workspace/paths.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import { defineTool, type Tool } from "./tool.ts";

const MAX_MATCHES = 100;
const MAX_LINE_BYTES = 300;
/** Under the cap on a command's output, which would cut the middle out. */
const MAX_BYTES = 11_000;
const TIMEOUT_MS = 20_000;

/** The search runs as a shell command, so that a slow pattern can be killed and holds up no other chat. */
export const searchTool: Tool = defineTool({
  name: "search",
  kind: "read",
  isBasic: true,
  description: `Find lines by a Perl regular expression, up to ${MAX_MATCHES}. Without a pattern, list files. glob is like *.ts.`,
  input: z.object({
    pattern: z.string().optional(),
    path: z.string().optional(),
    glob: z.string().optional(),
    ignore_case: z.boolean().optional(),
    include_ignored: z.boolean().optional(),
  }),
  async run({ pattern = "", path = "", glob, ignore_case, include_ignored }, { workspace, signal }) {
    const target = await workspace.resolve(path || ".", "read");
    const found = statSync(target, { throwIfNoEntry: false });
    if (!found) throw new Refusal(`${path} does not exist.`);
    // Search from the project's root, so that the project's ignore files apply.
    const top = isInside(target, workspace.folder) ? workspace.folder : found.isDirectory() ? target : dirname(target);
    const within = relative(top, target) || ".";
    const globs = glob && found.isDirectory() ? expand(glob).map((each) => `:(glob)${join(within, "**", each)}`) : [];
    const options = [
      pattern ? "-nI" : "-l",
      ignore_case ? "-i" : "",
      include_ignored || found.isFile() ? "" : "--exclude-standard",
    ];
    const places = globs.length > 0 ? globs : [`:(literal)${within}`];
    const grep = `git grep --no-index --no-color -z ${options.join(" ")} -P -e ${quoted(pattern)} -- ${places.map(quoted).join(" ")}`;
    const shown = top === workspace.folder ? "" : found.isDirectory() ? path : dirname(path);
    const lines = `tr '\\0' '${pattern ? "\\001" : "\\n"}' | cut -b -${MAX_LINE_BYTES} | head -n ${MAX_MATCHES + 1} | head -c ${MAX_BYTES}`;
    const command = `cd ${quoted(shown || ".")} && ${grep} | ${lines}`;
    const { output, timedOut } = await workspace.run(command, { timeoutMs: TIMEOUT_MS, signal });
    if (timedOut) throw new Refusal(`The search took over ${TIMEOUT_MS / 1000} s. Narrow it with path or glob.`);
    if (/^(fatal|\S*sh): /.test(output))
      throw new Refusal(`The search failed (${oneLine(output, 300)}). Correct it, or use shell.`);

    const all = output.split("\n").filter(Boolean);
    const matches: string[] = [];
    for (const [file = "", ...rest] of all.slice(0, MAX_MATCHES).map((line) => line.split("\x01"))) {
      // Without a sandbox, only this check keeps Goalpost's own files and credentials out of the results.
      const isReadable = await workspace.resolve(join(top, file), "read").then(Boolean, () => false);
      if (isReadable) matches.push([join(shown, file), ...rest].join(":"));
    }
    const isCut = all.length > MAX_MATCHES || Buffer.byteLength(output) >= MAX_BYTES;
    if (isCut) matches.push("[There are more. Narrow the search with path or glob.]");
    return matches.join("\n") || `Nothing found${include_ignored ? "" : ", ignored files aside"}.`;
  },
});

/** Git's globs have no braces, so `*.{js,ts}` becomes two globs. */
function expand(glob: string): string[] {
  const [braces, choices = ""] = /\{([^{}]*)\}/.exec(glob) ?? [];
  return braces ? choices.split(",").map((choice) => glob.replace(braces, () => choice)) : [glob];
}
