import { someOf } from "../../goal/views/phrases.ts";
import { Refusal } from "../../util/errors.ts";
import { withMirror } from "../git/site.ts";
import { choiceFor, SecretsFound } from "../secrets/question.ts";
import { type Finding, findSecrets } from "../secrets/scan.ts";
import { namesOf } from "../wording.ts";
import { Diverged, type Placement, type ShipContext } from "./context.ts";

/** One of the agent's commits, with the tree that it has on the branch and the commits that it merges. */
interface Step {
  id: string;
  tree: string;
  merged: string[];
}

/** The commits that a branch is to get, without their messages. */
export interface Layout {
  /** The commit that they go on, and the base if the branch has to merge that. */
  parents: string[];
  steps: Step[];
  /** The footing with the goal's changes; and the same with what others have pushed to the branch. */
  own: string;
  tree: string;
  /** The files that stay out because of their secrets. */
  without: string[];
  remarks: string[];
}

/** Writes nothing to the host. Rejects with `SecretsFound` unless the user has decided about every finding. */
export async function layOut(context: ShipContext, placement: Placement): Promise<Layout> {
  const { record } = context.chat;
  const without = new Set<string>();
  // Each round leaves out more files, and only a tree that has been scanned as it is can be pushed.
  for (;;) {
    const layout = await layOutWithout(context, placement, without);
    const scan = async (tree: string): Promise<Finding[]> => {
      const known = [...new Set([...layout.parents, placement.footing])];
      const findings = await withMirror(context, (mirror) =>
        findSecrets(context, mirror.lentBy(context.graph.store), tree, known),
      );
      return findings.filter((finding) => choiceFor(record, finding) !== "anyway");
    };
    const findings = await scan(layout.tree);
    const undecided = findings.filter((finding) => !choiceFor(record, finding) || without.has(finding.path));
    if (undecided.length > 0) throw new SecretsFound(undecided);
    for (const { path } of findings) without.add(path);
    if (findings.length > 0) continue;
    for (const { tree } of layout.steps.filter((step) => step.tree !== layout.tree)) {
      const paths = (await scan(tree)).map(({ path }) => path);
      const remark = `The agent's commits are joined into one, since an earlier version of ${someOf(paths, String)} held a secret.`;
      if (paths.length > 0) return { ...layout, steps: [], remarks: [...layout.remarks, remark] };
    }
    return layout;
  }
}

async function layOutWithout(
  context: ShipContext,
  { footing, earlier, under, isNewFooting }: Placement,
  without: ReadonlySet<string>,
): Promise<Layout> {
  const { graph, result, repository, branch } = context;
  const less = (tree: string, original: string): Promise<string> | string =>
    without.size > 0 ? graph.treeTaking(tree, original, (path) => without.has(path)) : tree;
  const laid = await graph.replay(result.base, result.commit, footing);
  if (laid.conflicts.length > 0)
    throw new Refusal(
      `The goal's changes build on others that ${branch} lacks: ${namesOf(laid.conflicts)}.`,
      "Ask for them with a new /goal.",
    );
  const own = await less(laid.tree, footing);
  if (!earlier && own === (await graph.treeOf(footing))) {
    const why =
      without.size > 0
        ? `changed no file but ${someOf([...without], String)}`
        : "made only changes that the base has already";
    throw new Refusal(`The goal has ${why}, so there is nothing to ship.`);
  }
  const { tree, conflicts } = earlier
    ? await graph.replay(earlier.tree, own, earlier.tip)
    : { tree: own, conflicts: [] };
  if (conflicts.length > 0)
    throw new Diverged(
      `Someone else has pushed changes to ${branch} that conflict with the goal's: ${namesOf(conflicts)}.`,
    );

  const start = earlier?.tip ?? footing;
  const remarks = tree === own ? [] : ["The branch also holds other people's commits, which the judge has not seen."];
  const common = { own, tree, without: [...without], remarks };
  const into = await graph.find(`refs/heads/${under?.branch ?? repository.base}`);
  // After a conflict with the base, the goal stands on a commit that its branch has yet to merge.
  if (!(await graph.contains(start, footing)) && (isNewFooting || (into && (await graph.contains(into, footing)))))
    return { ...common, parents: [start, footing], steps: [] };
  const steps: Step[] = [];
  for (const id of result.commits.filter(
    (each) => !earlier?.commits.includes(each) && !context.ended?.commits.includes(each),
  )) {
    const [parent = "", ...merged] = (await graph.read(id)).parents;
    const previous = steps.at(-1)?.tree ?? (await graph.treeOf(start));
    const step = await graph.replay(parent, id, previous);
    // What a commit that does not apply has changed goes out with the last one.
    const next = step.conflicts.length > 0 ? previous : await less(step.tree, start);
    if (next !== previous || merged.length > 0) steps.push({ id, tree: next, merged });
  }
  return { ...common, parents: [start], steps };
}
