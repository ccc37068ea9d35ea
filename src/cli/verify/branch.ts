import { join } from "node:path";
import type { Commits } from "../../forge/claim/index.ts";
import type { Graph } from "../../forge/git/graph.ts";
import { Refusal } from "../../util/errors.ts";
import { count, oneLine } from "../../util/text.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import { inspect } from "../../workspace/paths.ts";

/** In CI, a checkout has no `origin/HEAD`, and no local branch but its own. */
const USUAL_BASES = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
const SHA1_LENGTH = 40;
const MAX_SUBJECTS = 50;
const DEEPEN =
  "This clone is shallow. Fetch the whole history with git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*', or in GitHub Actions with fetch-depth: 0.";

/** HEAD, and its merge base with the branch `into`. */
export interface Branch extends Commits {
  into: string;
  /** Oldest first. */
  subjects: string[];
}

/** `refs` must see the checkout's own refs. `common` is the folder that holds its objects. */
export async function readBranch(refs: Graph, common: string, wanted: string | undefined): Promise<Branch> {
  const result = await refs.find("HEAD^{commit}");
  if (!result) throw new Refusal("This branch has no commits yet, and only commits are graded. Commit the work first.");
  if (result.length > SHA1_LENGTH) throw new Refusal("This repository uses SHA-256, which Goalpost cannot read.");
  const isShallow = inspect(join(common, "shallow")) !== undefined;
  const { into, tip } = await findBase(refs, wanted, isShallow);
  const base = await refs.mergeBase(tip, result);
  if (!base)
    throw new Refusal(
      `HEAD has no commit in common with ${into}. ${isShallow ? DEEPEN : "Name the branch that it goes into with --base."}`,
    );
  if (base === result)
    throw new Refusal(
      `HEAD has no commit that ${into} lacks, so there is nothing to grade. Commit the work on a branch, or name an earlier commit with --base, as in --base HEAD~1.${isShallow ? ` ${DEEPEN}` : ""}`,
    );
  const words = ["rev-list", "--reverse", "--no-merges", "--format=%s", "--encoding=UTF-8", `${base}..${result}`];
  // Each subject follows a line with its commit's id.
  const lines = readable(await refs.store.git(words)).split("\n");
  return { base, result, into, subjects: lines.filter((line) => line && !/^commit [\da-f]{40}$/.test(line)) };
}

export function subjectsOf({ subjects }: Branch): string {
  const listed = subjects.slice(0, MAX_SUBJECTS).map((subject) => oneLine(subject, 200));
  const more = subjects.length - listed.length;
  return [...listed, ...(more > 0 ? [`(and ${count(more, "more commit")})`] : [])].join("\n");
}

async function findBase(
  refs: Graph,
  wanted: string | undefined,
  isShallow: boolean,
): Promise<{ into: string; tip: string }> {
  for (const name of wanted === undefined ? USUAL_BASES : [wanted, `origin/${wanted}`]) {
    // For a name such as `main@{upstream}`, git fails where it otherwise finds nothing.
    const tip = await refs.find(`${name}^{commit}`).catch(unlessRefused);
    if (!tip) continue;
    const target = name === "origin/HEAD" && (await refs.store.git(["rev-parse", "--abbrev-ref", name])).trim();
    return { into: target ? readable(target) : name, tip };
  }
  const cause =
    wanted === undefined
      ? "There is no branch main or master to compare with, here or on origin. Name one with --base."
      : `--base names "${oneLine(wanted, 100)}", which is no branch, tag or commit here.`;
  const fix = isShallow ? DEEPEN : wanted === undefined ? "" : "Check the name, or fetch it.";
  throw new Refusal(`${cause} ${fix}`.trimEnd());
}

function unlessRefused(error: unknown): undefined {
  if (!(error instanceof Refusal)) throw error;
}
