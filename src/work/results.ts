import type { Grade } from "../goal/findings.ts";
import type { Goal, GoalResult, NewGoal } from "../goal/goal.ts";
import { currentStep, doneSteps } from "../goal/plan.ts";
import type { Change } from "../proof/claim.ts";
import { Refusal } from "../util/errors.ts";
import type { Trees } from "../workspace/checkpoints/types.ts";
import type { ProjectWorkspace } from "../workspace/types.ts";
import type { GoalCheckpoints } from "./checkpoints/index.ts";

export const NAMED_LEFT_OUT = 20;

/** Two trees of the goal's folder. */
export interface Range {
  trees: Trees;
  from: string;
  to: string;
}

/** The goal's base, and the result that the goal would end in now. */
export interface Compared extends Change {
  /** The checkpoint of the folder that the result was made from. */
  snapshot: string;
  /** The changed files of the folder that the result lacks, or has in another form. */
  leftOut: string[];
  /** Present if the result is to be shipped, and so must stand without the folder. */
  shipped?: {
    /** What the agent must put right first. */
    flaws: string[];
  };
  /** Makes the result a commit that lasts. One that is to be shipped is written up first. */
  keep(graded: Graded): Promise<GoalResult>;
}

export interface Graded {
  /** Absent for a goal that is not complete. */
  grade?: Grade;
  /** The gates have passed on exactly the result's files. */
  passedOnResult: boolean;
  /** Lets other chats work while the writer of the pull request waits for its turn. */
  idle?(wait: Promise<void>): Promise<void>;
}

/** Gives the chat's goal its base, and makes its result. In a repository, `forge/` does this with git. */
export interface Results {
  /** Gets the folder ready for the goal's next turn. Resolves to what the agent must be told, or to "". */
  prepare(goal: NewGoal, signal: AbortSignal): Promise<string>;
  /**
   * `checked` is the snapshot on which the gates have run. The base of a plan's step is the result of the step before,
   * unless the `whole` is asked for. Resolves to undefined if checkpoints are off.
   */
  compare(signal: AbortSignal, checked?: string, scope?: "whole"): Promise<Compared | undefined>;
  /** Where the agent's images wait for the pull request. Absent where nothing is shipped. */
  screenshotFolder?: string;
}

/** Where nothing is shipped, the folder is what the user gets. So it is the result, and their edits join the base. */
export function resultsInFolder(checkpoints: GoalCheckpoints): Results {
  return {
    prepare: async () => "",
    compare: (signal, checked, scope) =>
      checkpoints.attempt(signal, async (trees, baseline) => {
        const to = checked ?? (await trees.snapshot(signal));
        const { base, users: leftOut } = await trees.separate(baseline, to);
        const { goal } = checkpoints;
        const ofStep = !scope && currentStep(goal) && doneSteps(goal).at(-1)?.outcome.snapshot;
        const from = ofStep ? await trees.combine(ofStep, to, leftOut) : base;
        const keep = async (): Promise<GoalResult> => ({
          ...(await trees.commitResult(checkpoints.goal?.id ?? "", from, to)),
          ...{ from, to, leftOut: leftOut.slice(0, NAMED_LEFT_OUT), obstacles: [] },
        });
        const unpackBase: Compared["unpackBase"] = (paths, folder) => trees.unpack(from, paths, folder);
        return { trees, from, to, changes: await trees.changes(from, to), snapshot: to, leftOut, unpackBase, keep };
      }),
  };
}

/** What a goal that has ended changed, given the workspace that it ran in. Without a result, it is as last checked. */
export function keptRange(workspace: ProjectWorkspace, { id, result }: Pick<Goal, "id" | "result">): Range {
  const range = result ?? workspace.checkpoints.resultOf(id);
  if (!range) throw new Refusal("That goal's changes are not kept.", "/goal log lists the goals.");
  return { trees: result?.branch ? workspace.commits.trees : workspace.checkpoints, from: range.from, to: range.to };
}
