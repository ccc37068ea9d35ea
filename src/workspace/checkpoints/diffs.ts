import { setRecent } from "../../util/recent.ts";
import type { Mask } from "../../util/secrets.ts";
import { explainStandIns } from "./left-out.ts";
import { type Repository, readable } from "./repository.ts";
import type { FileChange, PatchPart, ShownChange, ShownPatch } from "./types.ts";

const MAX_PATCH_BYTES = 1024 * 1024;
const MAX_REMEMBERED_BYTES = 64 * 1024;
/** A turn asks for its changes, its whole patch, and the patch of its suspicious files. */
const REMEMBERED_ANSWERS = 3;
const LISTING = ["-z", "--raw", "--numstat"];
const KINDS: Record<string, ShownChange["kind"]> = { A: "added", D: "deleted", R: "renamed" };

/** Reads and compares git's trees. A tree never changes, so the last few short answers are remembered. */
export class Diffs {
  private readonly answers = new Map<string, string>();

  constructor(
    private readonly repository: Pick<Repository, "git" | "list">,
    private readonly mask: Mask = String,
  ) {}

  async changes(from: string, to: string): Promise<FileChange[]> {
    const listed = changesIn(await this.ask(["--no-renames", ...LISTING, from, to]));
    return listed.map(({ path, kind, added, removed }) => ({ path, kind: kind as FileChange["kind"], added, removed }));
  }

  async shownChanges(from: string, to: string): Promise<ShownChange[]> {
    return changesIn(await this.ask(["--find-renames", ...LISTING, from, to]));
  }

  /** Without `paths`, it covers every file that is not `withheld`. */
  async patch(
    from: string,
    to: string,
    paths: readonly string[] = [],
    withheld: readonly string[] = [],
  ): Promise<string> {
    const parameters = ["--no-renames", ...patchParameters(from, to, withheld, paths)];
    return (await this.readPatch(parameters, MAX_PATCH_BYTES)).diff;
  }

  shownPatch(
    from: string,
    to: string,
    { path, oldPath }: PatchPart,
    maxBytes: number,
    withheld: readonly string[] = [],
  ): Promise<ShownPatch> {
    // A name also stands for a folder's files, and a file may have moved into a folder of its own old name.
    const renames = oldPath ? ["--find-renames", "--diff-filter=R"] : [path ? "--no-renames" : "--find-renames"];
    const paths = [path, oldPath].flatMap((name) => name || []);
    return this.readPatch([...renames, ...patchParameters(from, to, withheld, paths)], maxBytes);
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
    await this.ask(["--no-renames", ...patchParameters(from, to, withheld, [])], MAX_REMEMBERED_BYTES + 1);
  }

  private async readPatch(parameters: string[], maxBytes: number): Promise<ShownPatch> {
    const patch = await this.ask(parameters, maxBytes);
    const isCut = patch.length >= maxBytes;
    return { diff: this.mask(explainStandIns(readable(patch)) + (isCut ? "\n[… the rest is left out]\n" : "")), isCut };
  }

  private async ask(parameters: string[], cutAt?: number): Promise<string> {
    const question = parameters.join("\0");
    const answer =
      this.answers.get(question) ?? (await this.repository.git(["diff-tree", "-r", ...parameters], { cutAt }));
    if (answer.length <= MAX_REMEMBERED_BYTES) setRecent(this.answers, question, answer, REMEMBERED_ANSWERS);
    return answer;
  }
}

function patchParameters(from: string, to: string, withheld: readonly string[], paths: readonly string[]): string[] {
  const only = paths.map((path) => `:(literal)${path}`);
  const except = withheld.map((name) => `:(exclude,literal)${readable(name)}`);
  return ["--patch", from, to, "--", ...only, ...except];
}

/** Git prints the modes, ids, status and names of each file, and then the line counts of each, in the same order. */
function changesIn(listing: string): ShownChange[] {
  const fields = listing.split("\0").values();
  const next = (): string => fields.next().value ?? "";
  const changes: ShownChange[] = [];
  let field = next();
  for (; field.startsWith(":"); field = next()) {
    const kind = KINDS[field.split(" ")[4]?.[0] ?? ""] ?? "modified";
    const oldPath = kind === "renamed" ? readable(next()) : undefined;
    changes.push({ path: readable(next()), kind, oldPath, version: field, added: 0, removed: 0 });
  }
  for (const change of changes) {
    const [added, removed] = field.split("\t", 2).map(Number);
    Object.assign(change, { added: added || 0, removed: removed || 0 });
    // The counts of a renamed file are followed by its two names.
    for (let left = change.oldPath ? 3 : 1; left > 0; left--) field = next();
  }
  return changes;
}
