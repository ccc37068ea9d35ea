import { firstFew } from "../../goal/views/phrases.ts";
import { literal } from "../../util/markdown.ts";
import { head, oneLine, tail } from "../../util/text.ts";
import type { RepoContext } from "../git/site.ts";
import type { Check, Forge } from "../hosts/forge.ts";
import { quoteOf } from "../quote.ts";
import { secretsMask } from "../secrets/publish.ts";
import type { Feedback } from "./feedback.ts";
import { type Look, linkOf, store } from "./look.ts";
import type { Head } from "./state.ts";
import type { View } from "./view.ts";

type Rerun = Head["reruns"][number];

const QUOTED_CHECKS = 5;
const SUMMARY_LENGTH = 1500;
/** The logs of one round share this many characters. */
const LOG_ROOM = 12_000;
/** A rerun that has not shown up by then never will. */
const RERUN_START_MS = 10 * 60_000;

export function keyOfCheck(commit: string, { name, source }: Check): string {
  return `check ${commit.slice(0, 12)} ${oneLine(name, 80)}${source ? ` ${source}` : ""}`;
}

export function namesOfChecks(checks: readonly Pick<Check, "name">[]): string {
  return firstFew(
    checks.map(({ name }) => oneLine(name, 80)),
    QUOTED_CHECKS,
  );
}

/** The first few failed checks, each with the end of its log. */
export async function feedbackOnChecks(
  { chat }: RepoContext,
  forge: Forge,
  commit: string,
  failed: readonly Check[],
): Promise<Feedback[]> {
  const quoted = failed.slice(0, QUOTED_CHECKS);
  const feedback: Feedback[] = [];
  for (const check of quoted) {
    const log = (await forge.log(check)) ?? "";
    const mask = await secretsMask({}, chat.mask, [log, check.summary]);
    const end = log && `The failing step's log ends:\n${tail(mask(log), LOG_ROOM / quoted.length)}`;
    const parts = [head(mask(check.summary), SUMMARY_LENGTH), check.url, end];
    // The checks that find no room are most often the same fault on other systems.
    const others = check === quoted.at(-1) ? failed.slice(QUOTED_CHECKS) : [];
    if (others.length > 0) parts.push(`These failed too: ${namesOfChecks(others)}`);
    feedback.push({
      kind: "check",
      keys: [check, ...others].map((each) => keyOfCheck(commit, each)),
      quote: quoteOf(`the check ${check.name} failed`, parts, Infinity),
    });
  }
  return feedback;
}

/** For checks that are red although the agent has had its round: one rerun each, and then the user is told, once. */
export async function pursueRedChecks(
  current: Look,
  forge: Forge,
  { head, checks }: View,
  red: Check[],
): Promise<void> {
  const keyOf = (check: Check): string => keyOfCheck(head.commit, check);
  const rerunOf = (check: Check): Rerun | undefined => head.reruns.find(({ key }) => key === keyOf(check));
  // A host runs a job again only once the rest of its workflow has ended.
  const mustWait = ({ job }: Check): boolean =>
    job !== undefined && checks.some((other) => other.job?.run === job.run && other.state === "pending");
  const [started, stillRed]: [Check[], Check[]] = [[], []];
  for (const check of red) {
    const rerun = rerunOf(check);
    if (!rerun && !mustWait(check)) ((await forge.rerun(check)) ? started : stillRed).push(check);
    if (rerun && !rerun.isRaised && (rerun.id !== check.id || Date.now() > rerun.at + RERUN_START_MS))
      stillRed.push(check);
  }
  const dealtWith = [...started, ...stillRed];
  if (dealtWith.length === 0) return;
  const hasRunTwice = stillRed.some((check) => (rerunOf(check) ?? check).id !== check.id);
  await store(current, (edit, _shipment, following) => {
    const others = head.reruns.filter(({ key }) => !dealtWith.map(keyOf).includes(key));
    const noted = dealtWith.map((check) => ({
      key: keyOf(check),
      id: check.id,
      at: edit.now,
      isRaised: stillRed.includes(check),
    }));
    following.head = { ...head, reruns: [...others, ...noted] };
    if (started.length > 0)
      edit.post(`I am running ${literal(namesOfChecks(started))} once more, in case that was chance.`, {
        tone: "info",
      });
    if (stillRed.length === 0) return;
    const tried = hasRunTwice ? "a rerun has failed too" : "I cannot run it again";
    edit.post(
      `The pull request is still red, and needs you: ${literal(namesOfChecks(stillRed))}. The agent has changed nothing for it, and ${tried}. Send /revise with what to do: ${linkOf(current)}`,
    );
  });
}
