import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { parseGate } from "../gate-syntax.ts";
import { type Contract, type Defaults, MAX_GATES, PROSE_FIELDS } from "../terms.ts";
import { parseContract } from "./index.ts";
import { itemsOf, splitSections } from "./sections.ts";

/** Matches the name in `setup: npm ci` or `- **Set-up:** npm ci`, at the start of a line or after a separator. */
const SETUP_LABEL = /(?<=(?:^| \| |; | {2})[-*#•_` \t]{0,8})set[ _-]?up(?=[*_`]{0,4} ?[:：])/gim;

/** Reads `setup:`, `gate:` and `protect:` lines. */
export function parseDefaults(text: string): Defaults {
  // A contract has no `setup:` field, so parse the line as `outcome:`, a field that a project cannot have.
  const renamed = text.replace(SETUP_LABEL, "outcome");
  const { objective, gates, protect, skills, limits } = parseContract(renamed);
  const written = parseContract(text);
  const stray =
    objective || skills[0] || Object.keys(limits)[0] || PROSE_FIELDS.map(([field]) => written[field]).find(Boolean);
  if (stray)
    throw new Refusal(
      `A project takes only setup:, gate: and protect: lines, and "${oneLine(stray, 40)}" is none of them.`,
    );
  const [first, ...rest] = splitSections(renamed)
    .sections.filter(({ field }) => field === "outcome")
    .flatMap(itemsOf);
  if (first === "") throw new Refusal("setup: needs a command, such as npm ci.");
  return { gates, protect, setup: first === undefined ? undefined : parseGate([first, ...rest].join(" && ")) };
}

/** The project's gates come first. A goal that repeats a project's gate overrides its attempts and timeout. */
export function withDefaults(contract: Contract, defaults: Defaults | undefined): Contract {
  if (!defaults) return contract;
  const gates = [...new Map([...defaults.gates, ...contract.gates].map((gate) => [gate.command, gate])).values()];
  if (gates.length > MAX_GATES)
    throw new Refusal(`With those of /project, the goal has over ${MAX_GATES} gates. Join some with &&.`);
  return {
    ...contract,
    gates,
    protect: [...new Set([...defaults.protect, ...contract.protect])],
    setup: defaults.setup,
  };
}
