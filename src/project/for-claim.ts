import { join } from "node:path/posix";
import type { Claim, ProofHost } from "../proof/claim.ts";
import { Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { isDue, isOfUse, setupOf } from "./install.ts";
import { suggestionsOf, uncheckedBy } from "./look.ts";
import { gatesOf } from "./survey.ts";
import { trySuggestions } from "./trial.ts";
import { listSurvey } from "./wording.ts";

/**
 * Gives a claim about somebody's branch what its terms lack, as its base suggests. The checkout must stay as it is, so
 * an install that it lacks, or that the branch changes, becomes a set-up. `lines` say what was found.
 */
export async function withFoundTerms(
  claim: Claim,
  host: ProofHost,
  subfolder: string,
): Promise<{ claim: Claim; lines: string[] }> {
  const { terms, trees, from, changes } = claim;
  const hasGates = terms.gates.length > 0;
  const suggested = hasGates && terms.setup ? undefined : await suggestionsOf(trees, from, subfolder || ".");
  if (!suggested) return { claim, lines: [] };
  const installs = suggested.installs.filter((install) =>
    hasGates ? isOfUse(install, terms.gates) : suggested.checks.length > 0,
  );
  const changed = new Set(changes.map(({ path }) => path));
  const isNeeded = installs.some(
    (install) =>
      isDue(install, host.workspace.folder) || install.inputs.some((name) => changed.has(join(install.folder, name))),
  );
  const found = !terms.setup && isNeeded ? setupOf(installs) : undefined;
  try {
    if (hasGates && !found) return { claim, lines: [] };
    if (found) await host.approve(found.command, undefined);
    const prepared = { ...claim, terms: { ...terms, setup: terms.setup ?? found } };
    // Without a set-up, nothing is due, so the trial installs nothing.
    const { survey } = await trySuggestions(
      hasGates ? { installs, checks: [], remarks: [] } : suggested,
      prepared,
      host,
    );
    const gates = hasGates ? terms.gates : gatesOf(survey, terms.objective);
    // An install that fails on the base too is not the branch's fault, and the gates may do without it.
    const isBroken = survey.tried.some(({ purpose, outcome }) => purpose === "install" && outcome !== "passes");
    const lines = listSurvey(survey);
    const opening =
      hasGates || lines.length === 0 ? [] : ["No gate was given, so the project's own checks were tried on the base:"];
    return {
      claim:
        gates.length > 0
          ? { ...claim, terms: { ...(isBroken ? terms : prepared.terms), gates }, uncheckedBy: uncheckedBy(claim) }
          : claim,
      lines: [...opening, ...lines],
    };
  } catch (error) {
    if (host.signal.aborted || !(error instanceof Refusal)) throw error;
    return { claim, lines: [`⚠ The project's own checks were not tried. ${literal(error.withoutChatFix)}`] };
  }
}
