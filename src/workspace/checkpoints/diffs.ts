import { type Repository, readable } from "./repository.ts";
import type { FileChange } from "./types.ts";

export const MAX_PATCH_BYTES = 1024 * 1024;
const MAX_REMEMBERED_BYTES = 64 * 1024;

/** Compares snapshots. A snapshot never changes, so the last short answer of each kind is remembered. */
export class Diffs {
  private readonly last = new Map<"changes" | "patch", { question: string; answer: string }>();

  constructor(private readonly repository: Repository) {}

  async changes(from: string, to: string): Promise<FileChange[]> {
    if (from === to) return [];
    const fields = (await this.ask("changes", ["-z", "--raw", "--numstat", from, to])).split("\0").slice(0, -1);
    // Git prints a status and a name for each file, and then a line count for each, in the same order.
    return fields.slice((fields.length / 3) * 2).map((counts, index) => {
      const status = fields[index * 2]?.at(-1);
      const [added, removed] = counts.split("\t", 2).map(Number);
      const kind = status === "A" ? "added" : status === "D" ? "deleted" : "modified";
      return { path: readable(fields[index * 2 + 1] ?? ""), kind, added: added || 0, removed: removed || 0 };
    });
  }

  /** Git's own output, cut at `MAX_PATCH_BYTES`. Without `paths`, it covers every file that is not `withheld`. */
  async patch(from: string, to: string, withheld: readonly string[], paths: readonly string[] = []): Promise<string> {
    if (from === to) return "";
    const only = paths.map((path) => `:(literal)${path}`);
    const except = withheld.map((name) => `:(exclude,literal)${readable(name)}`);
    return this.ask("patch", ["--patch", from, to, "--", ...only, ...except], MAX_PATCH_BYTES);
  }

  private async ask(kind: "changes" | "patch", parameters: string[], cutAt?: number): Promise<string> {
    const question = parameters.join("\0");
    const known = this.last.get(kind);
    if (known?.question === question) return known.answer;
    const answer = await this.repository.git(["diff-tree", "-r", "--no-renames", ...parameters], { cutAt });
    if (answer.length <= MAX_REMEMBERED_BYTES) this.last.set(kind, { question, answer });
    return answer;
  }
}
