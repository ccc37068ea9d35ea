import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { parseGate } from "../gate-syntax.ts";
import { type Contract, type Defaults, MAX_GATES, PROSE_FIELDS } from "../terms.ts";
import { parseContract } from "./index.ts";
import { itemsOf, splitSections } from "./sections.ts";
import { type Shipping, takeShipping } from "./shipping.ts";

/** Matches the name in `setup: npm ci` or `- **Set-up:** npm ci`, at the start of a line or after a separator. */
const SETUP_LABEL = /(?<=(?:^| \| |; | {2})[-*#•_` \t]{0,8})set[ _-]?up(?=[*_`]{0,4} ?[:：])/gim;

/** A project's terms as they are written, where `ship: manual` differs from no word on shipping. */
export type WrittenDefaults = Omit<Defaults, "ship"> & { shipping?: Shipping };

/** Reads `setup:`, `gate:`, `protect:` and `ship:` lines. */
export function parseDefaults(whole: string): WrittenDefaults {
  const { shipping, rest: text } = takeShipping(whole);
  // A contract has no `setup:` field, so parse the line as `outcome:`, a field that a project cannot have.
  const renamed = text.replace(SETUP_LABEL, "outcome");
  const { objective, gates, protect, skills, limits } = parseContract(renamed);
  const written = parseContract(text);
  const stray =
    objective || skills[0] || Object.keys(limits)[0] || PROSE_FIELDS.map(([field]) => written[field]).find(Boolean);
  if (stray)
    throw new Refusal(
      `A project takes only setup:, gate:, protect:, ship: and note: lines, and "${oneLine(stray, 40)}" is none of them.`,
    );
  const [first, ...rest] = splitSections(renamed)
    .sections.filter(({ field }) => field === "outcome")
    .flatMap(itemsOf);
  if (first === "") throw new Refusal("setup: needs a command, such as npm ci.");
  const setup = first === undefined ? undefined : parseGate([first, ...rest].join(" && "));
  return { gates, protect, setup, shipping };
}

/** As with /goal edit, a kind of line that is written replaces the old ones. Undefined if no term is left. */
export function changeDefaults(stored: Defaults | undefined, written: WrittenDefaults): Defaults | undefined {
  const { setup = stored?.setup, shipping = stored?.ship } = written;
  const gates = written.gates.length > 0 ? written.gates : (stored?.gates ?? []);
  const protect = written.protect.length > 0 ? written.protect : (stored?.protect ?? []);
  const ship = shipping === "auto" ? shipping : undefined;
  return setup || ship || gates.length + protect.length > 0 ? { setup, ship, gates, protect } : undefined;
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
    ship: defaults.ship,
  };
}
