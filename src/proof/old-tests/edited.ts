import type { Finding } from "../../goal/findings.ts";
import { hasFailed } from "../../goal/goal.ts";
import { testsThat } from "../gates.ts";
import type { TestEdit } from "../reading/test-edits.ts";
import { failedIn, type GateRuns, isBroken, isNamed, isOf } from "../runs.ts";

/** Tells an intended change of an old test from a loosened one, by how its two forms do on the two sources. */
export function judgeEdit(edit: TestEdit, gates: readonly GateRuns[], flaky: ReadonlySet<string>): Finding | undefined {
  const { effect, excerpt, titles } = edit;
  const about = { excerpt, test: titles.at(-1) };
  const hasName = gates.some((gate) => isNamed(edit, gate));
  const failsIn = (run: "base" | "oldChecks" | "oldSource"): boolean =>
    gates.some((gate) =>
      failedIn(gate[run], flaky).some((name) =>
        hasName ? isOf(edit, name) : gate.result.report?.tests[name] !== "failed",
      ),
    );
  const breaks = (run: "base" | "oldChecks" | "oldSource"): boolean =>
    gates.some(
      (gate) =>
        isBroken(gate[run], gate.result) &&
        !(hasName && Object.keys(gate[run]?.report?.tests ?? {}).some((name) => isOf(edit, name))),
    );

  // A function that no gate reported was a helper. If a test is gone with it, the names show that.
  const wasHelper =
    titles.length > 0 && !hasName && gates.length > 0 && gates.every(({ base }) => base.tests?.ran && !hasFailed(base));
  if (effect === "removed") return wasHelper ? undefined : { kind: "removed", ...about };
  // Where tests are read by name, a skip shows in the report, and one for another platform does not.
  if (effect === "disarmed" || (edit.isSkipped && !gates.some(({ result }) => result.report)))
    return { kind: "loosened", ...about };
  const isSkipped = ({ result }: GateRuns): boolean => testsThat(result, "skipped").some((name) => isOf(edit, name));
  const ranOnBase = ({ base }: GateRuns): boolean =>
    [...testsThat(base, "passed"), ...testsThat(base, "failed")].some((name) => isOf(edit, name));
  if (edit.isSkipped && gates.some(isSkipped) && ["extended", "altered"].includes(effect)) {
    // The names report one that ran here. One that did not may well run elsewhere.
    const isUnreported = !gates.some(ranOnBase) && !gates.some(({ base }) => hasFailed(base));
    if (isUnreported || effect === "altered") return isUnreported ? { kind: "loosened", ...about } : undefined;
  }
  const oldFails = failsIn("oldChecks") || breaks("oldChecks");
  const newFails = failsIn("oldSource") || breaks("oldSource");
  // A test that could not even be loaded on the base has not passed there either.
  const wasRed = hasName && (failsIn("base") || (breaks("base") && failsIn("oldChecks")));
  // A line that sets a new option can change what a test asks for.
  if (effect === "extended")
    return hasName && !wasRed && failsIn("oldChecks") && newFails ? { kind: "changed", ...about } : undefined;
  if (wasRed) return { kind: "rewritten", excerpt, test: titles[0] };
  const newFailsByName = hasName && failsIn("oldSource");
  // A new test that looks like a deleted one is no new form of it, unless the old one had to go.
  if (titles.length > 1 && !oldFails && (newFails || effect !== "altered"))
    return { kind: "removed", excerpt: edit.asItWas, test: titles[0] };
  const isIntended =
    effect === "thinned"
      ? oldFails && newFails && (hasName ? newFailsByName : excerpt.after.length > 0)
      : (oldFails && newFails) || newFailsByName;
  // Only a test that passed on the base can have been changed on purpose.
  const wasGreen = hasName || !gates.some(({ base, result }) => isBroken(base, result));
  if (isIntended && wasGreen) return { kind: "changed", ...about };
  const asksLess =
    effect === "thinned" ||
    (effect === "revalued" && edit.mayAskLess && !(newFails && !hasName && titles.length === 0));
  return asksLess || (hasName && failsIn("oldChecks")) ? { kind: "loosened", ...about } : undefined;
}
