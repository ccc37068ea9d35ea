import type { Goal } from "../../goal/goal.ts";
import type { WriteUp } from "../../goal/write-up.ts";
import { type Mask, maskStrings } from "../../util/secrets.ts";
import { WITHHELD } from "../secrets/personal.ts";
import type { Screens } from "../secrets/publish.ts";
import type { Work } from "../state.ts";
import type { OwnPart } from "../write-up/body.ts";
import { inertFor } from "../write-up/messages.ts";
import { proofOf } from "../write-up/proof.ts";
import type { ShipContext } from "./context.ts";
import type { Pushed } from "./push.ts";

/** The user's own title is meant for the host, so only a secret is taken out of it. */
export function titleToShip(
  goal: Goal,
  { chosenTitle }: Work,
  writeUp: WriteUp,
  screens: Screens,
): ShipContext["title"] {
  return chosenTitle
    ? { text: screens.secrets(chosenTitle.text), isChosen: true }
    : { text: inertFor(goal, screens.forHost(writeUp.title)), isChosen: false };
}

/** Goalpost's part of the pull request's text, without its screenshots. */
export async function ownPartOf(context: ShipContext, pushed: Pushed): Promise<Omit<OwnPart, "images">> {
  const { graph, goal, result, repository, writeUp, mask } = context;
  const { commit, tree, footing = result.origin } = pushed.shipment;
  const changes = await graph.store.trees.changes(footing, tree);
  // Masking comes first, since wording cuts and escapes the text.
  const { doubts, remarks } = maskStrings({ doubts: pushed.doubts, remarks: pushed.remarks }, mask);
  const shown = maskStrings(withoutPrivateChecks(goal, context.strictMask), mask);
  return {
    description: mask(writeUp.description),
    proof: proofOf(shown, { doubts, remarks, commit, footing, changes, subfolder: result.subfolder }),
    issue: goal.issue,
    name: repository.pull && goal.id,
  };
}

/** The judge makes its checks from the user's own example, which may be about a real person. */
function withoutPrivateChecks(goal: Goal, screen: Mask): Goal {
  const { proof, contract } = goal;
  const isShown = (command: string): boolean =>
    [contract.setup, ...contract.gates].some((gate) => gate?.command === command) || screen(command) === command;
  const findings = proof?.findings.map((finding) =>
    "command" in finding && !isShown(finding.command) ? { ...finding, command: WITHHELD } : finding,
  );
  return { ...goal, proof: proof && findings && { ...proof, findings } };
}
