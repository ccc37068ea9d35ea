import { type Defaults, type Gate, MAX_GATES } from "../../goal/terms.ts";
import type { Claim } from "../../proof/claim.ts";
import { Refusal } from "../../util/errors.ts";
import { quoted } from "../../workspace/process/quoting.ts";

export type Checks = Pick<Defaults, "gates" | "setup">;

/**
 * The gates and the set-up that were given, and for each that was not, the folder's. The whole repository is graded,
 * since a branch may change what `subfolder` depends on. So each command enters that folder first.
 */
export function termsOf(
  objective: string,
  given: Checks,
  stored: Checks | undefined,
  subfolder: string,
): Claim["terms"] {
  const gates = given.gates.length > 0 ? given.gates : (stored?.gates ?? []);
  const setup = given.setup ?? stored?.setup;
  if (gates.length > MAX_GATES) throw new Refusal(`There can be at most ${MAX_GATES} gates. Join some with &&.`);
  return { objective, gates: gates.map((gate) => within(subfolder, gate)), setup: setup && within(subfolder, setup) };
}

function within(subfolder: string, gate: Gate): Gate {
  if (!subfolder) return gate;
  const folder = /^\w[\w./-]*$/.test(subfolder) ? subfolder : quoted(`./${subfolder}`);
  // After `cd a &&`, the second half of `b; c` would run even if there were no such folder.
  const joint = /[;&|\n]/.test(gate.command.replaceAll("&&", "")) ? "|| exit;" : "&&";
  return { ...gate, command: `cd ${folder} ${joint} ${gate.command}` };
}
