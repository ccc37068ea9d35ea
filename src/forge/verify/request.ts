import { parseDefaults } from "../../goal/contract/defaults.ts";
import type { GitSettings } from "../../settings/settings.ts";
import { Refusal } from "../../util/errors.ts";
import { parseRemote } from "../address.ts";
import type { Checks } from "../claim/terms.ts";
import type { Repository } from "../state.ts";

const HOW = "Name a pull request, as in /verify 12. Any gate: and setup: lines follow it.";
const ONLY_CHECKS = "/verify takes only setup: and gate: lines";
/** Matches the start of `gate: npm test` or `- **Set-up:** npm ci`. */
const CHECK_LABEL = /^[\W_]*(gates?|set[ _-]?up|protect|ship)[*_` ]*[:：]/i;

/** Reads `12`, `#12`, `owner/name#12` or an address, and the terms after it. */
export function readRequest(argument: string, repository: Repository, git: GitSettings): Checks & { number: number } {
  const [, first = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(argument) ?? [];
  const number = numberIn(first, repository, git);
  if (!number) throw new Refusal(HOW);
  if (rest && !CHECK_LABEL.test(rest)) throw new Refusal(`${ONLY_CHECKS}, such as gate: npm test.`);
  const { gates, setup, protect, shipping } = parseDefaults(rest);
  if (protect.length > 0) throw new Refusal(`${ONLY_CHECKS}, and protects no files.`);
  if (shipping) throw new Refusal(`${ONLY_CHECKS}, and ships nothing.`);
  return { number, gates, setup };
}

function numberIn(text: string, { address }: Repository, git: GitSettings): number | undefined {
  if (!text.includes("/")) return Number(/^#?(\d{1,9})[.,]?$/.exec(text)?.[1]);
  const { identity, pull } = parseRemote(text, git);
  if (pull && identity !== parseRemote(address, git).identity)
    throw new Refusal("That pull request belongs to another repository. Send /repo with that one first.");
  return pull;
}
