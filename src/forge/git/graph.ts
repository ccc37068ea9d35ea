import { join } from "node:path";
import {
  type Difference,
  differencesIn,
  EMPTY_TREE,
  type Entry,
  indexInfo,
  rawName,
  readable,
} from "../../workspace/checkpoints/repository.ts";
import type { CommitStore } from "../../workspace/commit-store.ts";
import type { Conflict } from "../state.ts";

/** A commit that only serves a merge has a fixed time, so that the same merge writes no new object. */
const SCRATCH_SIGNATURE = "Goalpost <goalpost@localhost> 0 +0000";
/** Matches the name and address in an agent's commit, if git was given no author. */
const NOBODY = /^.*<goalpost@localhost>/;

/** In the files that conflict, the tree has git's usual markers, or else one side's version. */
export interface Merged {
  tree: string;
  conflicts: Conflict[];
}

/** Each as `Name <address>`. */
export type People = Record<"author" | "committer", string>;

/** Its texts have one character for each byte. `author` and `committer` end in the time. */
interface Commit {
  tree: string;
  parents: string[];
  author: string;
  committer: string;
  message: string;
}

/** The commits of the host, of a checkout and of a chat's goals, as one history. It changes no ref and no checkout. */
export class Graph {
  constructor(
    readonly store: CommitStore,
    /** As `Name <address>`. */
    readonly author: string,
  ) {}

  /** Undefined if there is no such ref or object. */
  async find(name: string): Promise<string | undefined> {
    return (await this.line(["rev-parse", "--quiet", "--verify", "--end-of-options", name])) || undefined;
  }

  async treeOf(id: string): Promise<string> {
    return (await this.store.git(["rev-parse", "--verify", `${id}^{tree}`])).trim();
  }

  async subtreeOf(id: string, folder: string): Promise<string> {
    return folder ? ((await this.find(`${id}:${folder}`)) ?? EMPTY_TREE) : this.treeOf(id);
  }

  async mergeBase(one: string, other: string): Promise<string | undefined> {
    return one === other ? one : (await this.line(["merge-base", one, other])) || undefined;
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    return (await this.mergeBase(commit, ancestor)) === ancestor;
  }

  /** The names of the host's branches that hold `commit`. */
  async branchesWith(commit: string): Promise<string[]> {
    const names = await this.line(["for-each-ref", "--format=%(refname:lstrip=2)", "--contains", commit, "refs/heads"]);
    return readable(names).split("\n").filter(Boolean);
  }

  /** The commits along the first parents of `head` that neither the host nor `known` has, oldest first. */
  async newCommits(head: string, known: readonly string[] = []): Promise<{ id: string; parents: string[] }[]> {
    const words = ["rev-list", "--ignore-missing", "--first-parent", "--parents", "--reverse", head];
    const lines = (await this.line([...words, "--not", "--all", ...known])).split("\n").filter(Boolean);
    return lines.map((line) => line.split(" ")).map(([id = "", ...parents]) => ({ id, parents }));
  }

  async differences(from: string, to: string): Promise<Difference[]> {
    return from === to ? [] : differencesIn(await this.store.list(["diff-tree", "-r", "--no-renames", "-z", from, to]));
  }

  /** The tree of `id`, with these entries replaced. */
  async treeWith(id: string, entries: Iterable<readonly [string, Entry]>): Promise<string> {
    const { store } = this;
    const input = indexInfo(entries);
    if (input.length === 0) return this.treeOf(id);
    return store.withScratch(async (folder) => {
      const variables = { GIT_INDEX_FILE: join(folder, "index") };
      await store.git(["read-tree", id], { variables });
      await store.git(["update-index", "--replace", "-z", "--index-info"], { variables, input });
      return (await store.git(["write-tree", "--missing-ok"], { variables })).trim();
    });
  }

  /** The tree of `id`, with those of the differences to `other` that `isTaken` picks by their path. */
  async treeTaking(id: string, other: string, isTaken: (path: string, change: Difference) => boolean): Promise<string> {
    const all = await this.differences(id, other);
    const taken = all.filter((change) => isTaken(readable(change.name), change));
    if (taken.length === all.length) return this.treeOf(other);
    return this.treeWith(
      id,
      taken.map(({ name, after }) => [name, after]),
    );
  }

  commit(tree: string, parents: readonly string[], message: string): Promise<string> {
    const author = `${rawName(this.author)} ${Math.floor(Date.now() / 1000)} +0000`;
    return this.write({
      tree,
      parents: [...parents],
      author,
      committer: author,
      message: rawName(`${message.trimEnd()}\n`),
    });
  }

  /** `parent` itself if it has the tree already. */
  async commitIfChanged(tree: string, parent: string, message: string): Promise<string> {
    return tree === (await this.treeOf(parent)) ? parent : this.commit(tree, [parent], message);
  }

  /** The commit `id` with another tree, parents or message, or the very same commit if none of them differs. */
  async recommit(
    id: string,
    tree: string,
    parents: string[],
    reword: (message: string, people: People) => string = String,
  ): Promise<string> {
    const old = await this.read(id);
    const named = (signature: string): string => signature.replace(NOBODY, () => rawName(this.author));
    const personOf = (signature: string): string => readable(named(signature)).replace(/(?<=>) [^>]*$/, "");
    const reworded = reword(readable(old.message), {
      author: personOf(old.author),
      committer: personOf(old.committer),
    });
    const message = reworded === readable(old.message) ? old.message : rawName(reworded);
    const commit = { tree, parents, author: named(old.author), committer: named(old.committer), message };
    return JSON.stringify(commit) === JSON.stringify(old) ? id : this.write(commit);
  }

  async read(id: string): Promise<Commit> {
    const text = await this.store.git(["cat-file", "commit", id]);
    const [header = "", ...body] = text.split("\n\n");
    const all = (name: string): string[] =>
      header.split("\n").flatMap((line) => (line.startsWith(`${name} `) ? line.slice(name.length + 1) : []));
    const [[tree = ""], [author = ""], [committer = ""]] = [all("tree"), all("author"), all("committer")];
    return { tree, parents: all("parent"), author, committer, message: body.join("\n\n") };
  }

  async merge(ours: string, theirs: string): Promise<Merged> {
    const words = ["merge-tree", "--write-tree", "--name-only", "--allow-unrelated-histories", "-z", ours, theirs];
    const [tree = "", ...fields] = (await this.store.list(words, { mayFindNothing: true })).map(readable);
    return { tree, conflicts: conflictsIn(fields) };
  }

  /** The tree of `onto`, with the changes that lead from `from` to `to`. Each is a tree or a commit. */
  async replay(from: string, to: string, onto: string): Promise<Merged> {
    const trees = await this.store.git(["rev-parse", ...[from, to, onto].map((id) => `${id}^{tree}`)]);
    const [before = "", after = "", target = ""] = trees.split("\n");
    if (before === target || after === target) return { tree: after, conflicts: [] };
    if (before === after) return { tree: target, conflicts: [] };
    const scratch = (tree: string, parents: string[]): Promise<string> =>
      this.write({ tree, parents, author: SCRATCH_SIGNATURE, committer: SCRATCH_SIGNATURE, message: "Scratch\n" });
    const root = await scratch(before, []);
    return this.merge(await scratch(target, [root]), await scratch(after, [root]));
  }

  /** The same, but a file that conflicts is as in `fallback`. */
  async replayOr(from: string, to: string, onto: string, fallback: string): Promise<string> {
    const { tree, conflicts } = await this.replay(from, to, onto);
    const paths = new Set(conflicts.flatMap((conflict) => conflict.paths));
    return paths.size > 0 ? this.treeTaking(tree, fallback, (path) => paths.has(path)) : tree;
  }

  /** The paths whose entries differ. */
  async pathsBetween(from: string, to: string): Promise<Set<string>> {
    return new Set((await this.differences(from, to)).map(({ name }) => readable(name)));
  }

  private write({ tree, parents, author, committer, message }: Commit): Promise<string> {
    const header = [
      `tree ${tree}`,
      ...parents.map((id) => `parent ${id}`),
      `author ${author}`,
      `committer ${committer}`,
    ];
    return this.line(["hash-object", "-t", "commit", "-w", "--stdin"], `${header.join("\n")}\n\n${message}`);
  }

  private async line(words: string[], text?: string): Promise<string> {
    return (await this.store.git(words, { text, mayFindNothing: true })).trim();
  }
}

/**
 * After the tree, `merge-tree` prints the conflicted paths and an empty field. Then each message has the number of its
 * paths, those paths, a type such as `CONFLICT (modify/delete)`, and a sentence.
 */
function conflictsIn(fields: readonly string[]): Conflict[] {
  const end = fields.indexOf("");
  const conflicts = new Map<string, Conflict>();
  for (let at = end + 1; end >= 0 && at < fields.length; at += Number(fields[at]) + 3) {
    const paths = fields.slice(at + 1, at + 1 + Number(fields[at]));
    const kind = /^CONFLICT ?\((.+)\)/.exec(fields[at + 1 + paths.length] ?? "")?.[1];
    // A binary file has a second message, which calls it a conflict of contents.
    if (kind && !conflicts.has(paths.join())) conflicts.set(paths.join(), { kind, paths });
  }
  const named = new Set([...conflicts.values()].flatMap(({ paths }) => paths));
  const unnamed = (end < 0 ? fields : fields.slice(0, end)).filter((path) => !named.has(path));
  return [...conflicts.values(), ...unnamed.map((path) => ({ kind: "contents", paths: [path] }))];
}

export function isSubmodule(entry: Entry): boolean {
  return entry?.startsWith("160000 ") === true;
}
