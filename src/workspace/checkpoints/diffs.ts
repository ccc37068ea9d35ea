import { setRecent } from "../../util/recent.ts";
import type { Mask } from "../../util/secrets.ts";
import { explainStandIns } from "./left-out.ts";
import { type Repository, readable } from "./repository.ts";
import type { FileChange } from "./types.ts";

const MAX_PATCH_BYTES = 1024 * 1024;
const MAX_REMEMBERED_BYTES = 64 * 1024;
/** A turn asks for its changes, its whole patch, and the patch of its suspicious files. */
const REMEMBERED_ANSWERS = 3;

/** Reads and compares git's trees. A tree never changes, so the last few short answers are remembered. */
export class Diffs {
  private readonly answers = new Map<string, string>();

  constructor(
    private readonly repository: Pick<Repository, "git" | "list">,
    private readonly mask: Mask = String,
  ) {}

  async changes(from: string, to: string): Promise<FileChange[]> {
    const fields = (await this.ask(["-z", "--raw", "--numstat", from, to])).split("\0").slice(0, -1);
    // Git prints a status and a name for each file, and then a line count for each, in the same order.
    return fields.slice((fields.length / 3) * 2).map((counts, index) => {
      const status = fields[index * 2]?.at(-1);
      const [added, removed] = counts.split("\t", 2).map(Number);
      const kind = status === "A" ? "added" : status === "D" ? "deleted" : "modified";
      return { path: readable(fields[index * 2 + 1] ?? ""), kind, added: added || 0, removed: removed || 0 };
    });
  }

  /** Without `paths`, it covers every file that is not `withheld`. */
  async patch(
    from: string,
    to: string,
    paths: readonly string[] = [],
    withheld: readonly string[] = [],
  ): Promise<string> {
    const patch = await this.ask(patchParameters(from, to, withheld, paths), MAX_PATCH_BYTES);
    const ending = patch.length < MAX_PATCH_BYTES ? "" : "\n[… the rest is left out]\n";
    return this.mask(explainStandIns(readable(patch))) + ending;
  }

  async files(tree: string): Promise<string[]> {
    return (await this.repository.list(["ls-tree", "-r", "-z", "--name-only", tree])).map(readable);
  }

  async filesHolding(tree: string, word: string): Promise<string[]> {
    const parameters = ["grep", "-z", "-l", "-I", "-F", "-w", "-e", word, tree];
    const names = await this.repository.list(parameters, { mayFindNothing: true });
    return names.map((name) => readable(name.slice(tree.length + 1)));
  }

  async read(tree: string, path: string): Promise<Buffer | undefined> {
    const [, kind, id = ""] = (await this.repository.git(["ls-tree", tree, "--", `:(literal)${path}`])).split(/\s/);
    return kind === "blob" ? Buffer.from(await this.repository.git(["cat-file", "blob", id]), "latin1") : undefined;
  }

  /** Fetches the whole patch ahead of `patch`, and stops as soon as it is too long to be remembered. */
  async preloadPatch(from: string, to: string, withheld: readonly string[]): Promise<void> {
    await this.ask(patchParameters(from, to, withheld, []), MAX_REMEMBERED_BYTES + 1);
  }

  private async ask(parameters: string[], cutAt?: number): Promise<string> {
    const question = parameters.join("\0");
    const answer =
      this.answers.get(question) ??
      (await this.repository.git(["diff-tree", "-r", "--no-renames", ...parameters], { cutAt }));
    if (answer.length <= MAX_REMEMBERED_BYTES) setRecent(this.answers, question, answer, REMEMBERED_ANSWERS);
    return answer;
  }
}

function patchParameters(from: string, to: string, withheld: readonly string[], paths: readonly string[]): string[] {
  const only = paths.map((path) => `:(literal)${path}`);
  const except = withheld.map((name) => `:(exclude,literal)${readable(name)}`);
  return ["--patch", from, to, "--", ...only, ...except];
}
