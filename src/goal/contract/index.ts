import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { parseGate, repairCommand } from "../gate-syntax.ts";
import { type Contract, MAX_CONTRACT_LENGTH, MAX_GATES, plainContract } from "../terms.ts";
import { isLimit, setLimit } from "./fields.ts";
import { takeFlags } from "./flags.ts";
import { itemsOf, type Section, splitSections, textOf } from "./sections.ts";
import { adoptSpokenTerms } from "./spoken.ts";

const MAX_GLOB_LENGTH = 1000;

/** The objective may be empty, as `/goal edit` needs. Other callers must check for an empty objective. */
export function parseContract(text: string): Contract {
  if (text.length > MAX_CONTRACT_LENGTH) {
    throw new Refusal(
      `The goal has ${text.length} characters and the limit is ${MAX_CONTRACT_LENGTH}. Put the details in a file and name it.`,
    );
  }
  const contract = plainContract("");
  const { prose, sections } = splitSections(text);
  contract.objective = takeFlags(contract, prose.join("\n").trim());
  for (const section of sections) {
    const { field } = section;
    if (field === "gates") contract.gates.push(...itemsOf(section).map(parseGate));
    else if (field === "protect") contract.protect.push(...namesOf(section).map(parseGlob));
    else if (field === "skills") contract.skills.push(...namesOf(section).filter(Boolean));
    else if (isLimit(field)) setLimit(contract.limits, field, itemsOf(section).join(" "));
    else if (textOf(section)) contract[field] = [contract[field], textOf(section)].filter(Boolean).join("\n");
  }
  adoptSpokenTerms(contract);
  if (contract.gates.length > MAX_GATES) {
    throw new Refusal(`A goal has at most ${MAX_GATES} gates. Join some into one: npm run lint && npm test.`);
  }
  return { ...contract, protect: [...new Set(contract.protect)], skills: [...new Set(contract.skills)] };
}

function namesOf(section: Section): string[] {
  const names = itemsOf(section).flatMap((item) => repairCommand(item).match(/(?:\{[^{}]*\}|[^,，、])+/g) ?? []);
  const found = names.map((name) => repairCommand(name).replace(/^(["'])(.*)\1$/, "$2")).filter(Boolean);
  return found.length > 0 ? found : [""];
}

export function parseGlob(text: string): string {
  const glob = text.replace(/\\(?![[\](){}])/g, "/").replace(/^(\.\/)+(?=.)/, "");
  if (glob === "") throw new Refusal("protect: needs a path or pattern, such as tests/**.");
  if (/(^|[{,])([/~]|[a-z]:\/)|(^|[/{,])\.\.($|[/},])/i.test(glob)) {
    throw new Refusal(
      `Cannot protect "${oneLine(text, 60)}". Write a path inside the project folder, such as tests/**.`,
    );
  }
  if (isSlowGlob(glob)) {
    throw new Refusal(
      `"${oneLine(text, 60)}" has too many wildcards to match quickly. Split it into simpler patterns.`,
    );
  }
  return glob;
}

/** Matching may try every combination of a pattern's wildcards and groups, so each extra one multiplies the time. */
function isSlowGlob(glob: string): boolean {
  const parts = glob.replace(/(\/\*\*)+$/, "").split("/");
  const starsIn = (part: string): number => part.match(/\*+/g)?.length ?? 0;
  const groups = glob.match(/[{(]/g)?.length ?? 0;
  const isDeep = parts.filter((part) => part.includes("**")).length > 2;
  return (
    isDeep ||
    groups > 4 ||
    glob.length > MAX_GLOB_LENGTH ||
    parts.some((part) => starsIn(part) > 3) ||
    starsIn(glob) > 7
  );
}
