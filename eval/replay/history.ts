import { Refusal } from "../../src/util/errors.ts";
import { git, gitBytes, names, tryGit } from "./git.ts";

export interface Commit {
  id: string;
  parent: string;
  subject: string;
}

/** The new text of each file, or undefined to remove it. */
export type Edits = Record<string, string | undefined>;

function resolve(folder: string, ref: string, option: string): string {
  const id = tryGit(folder, ["rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`]);
  if (!id) throw new Refusal(`${option}: there is no commit "${ref}" in ${folder}.`);
  return id.trim();
}

/** The last first-parent commits up to `ref`, oldest first. A root commit has nothing to start from, and is left out. */
export function commitsUntil(folder: string, ref: string, amount: number, option: string): Commit[] {
  const log = ["log", "--first-parent", "-z", `-${amount}`, "--format=%H%n%P%n%s", resolve(folder, ref, option)];
  const commits = names(git(folder, log)).map((entry): Commit => {
    const [id = "", parents = "", subject = ""] = entry.split("\n");
    return { id, parent: parents.split(" ")[0] ?? "", subject };
  });
  const replayable = commits.filter(({ parent }) => parent).reverse();
  if (replayable.length === 0) throw new Refusal(`"${ref}" has no parent, so there is nothing to replay.`);
  return replayable;
}

/** A bare copy of the repository, in which derived work is written as trees. */
export class History {
  constructor(
    folder: string,
    readonly path: string,
  ) {
    git(folder, ["clone", "-q", "--bare", "--no-hardlinks", ".", path]);
  }

  files(tree: string): string[] {
    return names(git(this.path, ["ls-tree", "-r", "-z", "--name-only", tree]));
  }

  changed({ parent, id }: Commit): string[] {
    return names(git(this.path, ["diff-tree", "-r", "-z", "--name-only", parent, id]));
  }

  read(tree: string, path: string): string | undefined {
    return tryGit(this.path, ["cat-file", "blob", `${tree}:${path}`]);
  }

  patch(from: string, to: string): Buffer {
    return gitBytes(this.path, ["diff-tree", "-p", "--binary", from, to]);
  }

  /** The id of `base`'s tree with these edits. Equal work has an equal id. */
  tree(base: string, edits: Edits = {}): string {
    git(this.path, ["read-tree", base]);
    const entries = Object.entries(edits).map(([path, text]): string => {
      if (text === undefined) return `0 ${"0".repeat(base.length)}\t${path}\0`;
      const mode = git(this.path, ["ls-tree", base, "--", path]).split(" ")[0] || "100644";
      return `${mode} ${git(this.path, ["hash-object", "-w", "--stdin"], text).trim()}\t${path}\0`;
    });
    git(this.path, ["update-index", "-z", "--index-info"], entries.join(""));
    return git(this.path, ["write-tree"]).trim();
  }
}
