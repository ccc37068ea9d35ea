import { branchState } from "../checkout/bring-in.ts";
import { fetchAll, openSite } from "../git/site.ts";
import type { Check, Forge, Pull, Rules } from "../hosts/forge.ts";
import type { Conflict } from "../state.ts";
import type { Look } from "./look.ts";
import { type Head, headAfter } from "./state.ts";

/** How an open pull request stands on its host. */
export interface View {
  pull: Pull;
  head: Head;
  checks: Check[];
  unread: string[];
  rules: Rules;
  /** With the commit `into` of the branch that it goes into. */
  conflict?: { into: string; conflicts: Conflict[] };
}

export async function viewOf(current: Look, forge: Forge, pull: Pull): Promise<View> {
  const { checks, unread } = await forge.checks(pull.head.commit);
  const names = checks.map(({ name }) => name);
  const head = { ...headAfter(current.following.head, pull.head.commit, Date.now()), checks: names };
  const conflict = pull.mayConflict ? await conflictOf(current) : undefined;
  return { pull, head, checks, unread, conflict, rules: await forge.rules(pull) };
}

/** Git decides, since hosts also report a pull request as unmergeable while it is being checked or is a draft. */
async function conflictOf(current: Look): Promise<View["conflict"]> {
  await fetchAll(current);
  const state = await branchState(await openSite(current), current.shipment);
  return state?.merged.conflicts.length ? { into: state.into, conflicts: state.merged.conflicts } : undefined;
}

export function checksThat({ checks }: View, state: Check["state"]): Check[] {
  return checks.filter((check) => check.state === state);
}
