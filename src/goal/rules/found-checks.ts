import { code } from "../../util/markdown.ts";
import type { Report } from "../events.ts";
import { lastingGates } from "../plan.ts";
import type { Transition } from "./transition.ts";

export function tellOfChecks(transition: Transition, { markdown, advice }: Report & { type: "checks_found" }): void {
  transition.effects.push({ type: "say", tone: "info", markdown: markdown + advice, advice: [advice] });
}

/** The revision stays, since only the job that reports this is under way, and it goes on with the new gates. */
export function equip(transition: Transition, report: Report & { type: "equipped" }): void {
  const { gates, installedAt, hasFailedInstall, isAnnounced, news } = report;
  const { goal, effects } = transition;
  const { contract } = goal;
  goal.equipped = { installedAt, hasFailedInstall };
  if (news) effects.push({ type: "say", tone: "info", markdown: news });
  // The user may have given a gate meanwhile, and theirs wins.
  if (gates.length === 0 || lastingGates(contract).length > 0) return;
  contract.gates = [
    ...contract.gates.filter(({ command }) => !gates.some((gate) => gate.command === command)),
    ...gates,
  ];
  const names = gates.map(
    ({ command, oldFailures }) => code(command) + (oldFailures ? " (only new failures count)" : ""),
  );
  if (!isAnnounced)
    effects.push({
      type: "say",
      tone: "progress",
      markdown: `The project's checks are this goal's gates: ${names.join(", ")}`,
    });
}
