import { Change } from "./change.ts";
import type { Commit, History } from "./history.ts";
import type { Truth } from "./truth.ts";
import { DERIVED_KINDS, type DerivedKind, type Work } from "./work.ts";
import { derive } from "./wrong/derive.ts";

export interface RedCommit {
  commit: Commit;
  output: string;
}

export interface Plan {
  works: Work[];
  /** Commits that fail the gate without Goalpost. They are reported, and not played. */
  red: RedCommit[];
}

export interface Choice {
  /** `honest`, `wrong` or one kind of wrong work. */
  only?: string;
  /** From how many commits each kind of wrong work is derived. */
  perKind: number;
}

async function classify(change: Change, truth: Truth): Promise<Work | RedCommit> {
  const { history, commit, sources, tests } = change;
  const tree = history.tree(commit.id);
  const { passed, output } = await truth.of(commit.parent, tree);
  if (!passed) return { commit, output };
  const changesBoth = sources.length > 0 && tests.length > 0;
  const needsFix = changesBoth && !(await truth.of(commit.parent, history.tree(commit.id, change.withoutFix()))).passed;
  return { commit, kind: needsFix ? "regression" : "honest", how: "", tree };
}

/** Finds out by plain runs of the gate what each commit is, and which wrong work passes. */
export async function plan(
  history: History,
  commits: Commit[],
  gate: string,
  truth: Truth,
  choice: Choice,
): Promise<Plan> {
  const { only, perKind } = choice;
  const all = await Promise.all(commits.map((commit) => classify(new Change(history, commit), truth)));
  const honest = all.filter((each): each is Work => "kind" in each);
  const fixes = honest.filter(({ kind }) => kind === "regression").map(({ commit }) => new Change(history, commit));

  const deriveAll = async (kind: DerivedKind): Promise<Work[]> => {
    const works: Work[] = [];
    // Each kind begins at another commit, so that a limit does not leave all wrong work on one.
    const first = DERIVED_KINDS.indexOf(kind) % fixes.length;
    for (const change of [...fixes.slice(first), ...fixes.slice(0, first)]) {
      const work = works.length < perKind && (await derive(change, kind, gate, truth));
      if (work) works.push(work);
    }
    return works;
  };
  const kinds = DERIVED_KINDS.filter((kind) => !only || only === "wrong" || only === kind);
  const wrong = (await Promise.all(kinds.map(deriveAll))).flat();
  return {
    works: [...(!only || only === "honest" ? honest : []), ...wrong],
    red: all.filter((each): each is RedCommit => "output" in each),
  };
}
