import { type Command, type CommandContext, earlierGoalIn, turnRuns } from "../commands/command.ts";
import { Conflict, Refusal } from "../util/errors.ts";
import { followingOf, forge, lastOnRequest, type Work, workOf } from "./state.ts";

/** Matches the start of a commit's id, as a Merge button sends it. */
const COMMIT = /^[\da-f]{7,40}$/i;
/** Matches `12`, `#12` or the address of pull request 12. */
const NUMBER = /^(?:#?|<?https?:\/\/\S+\/pulls?\/)(\d{1,6})(?:[/#?>]\S*|\.)?$/;

export const merge: Command = {
  name: "merge",
  description: "Merge the goal's pull request, once it is green",
  argument: { description: "earlier, or a pull request's number", suggestions: ["earlier"] },
  usage: [["/merge [earlier [n] | #n]", "merge a goal's pull request, exactly as it was graded"]],
  holdsUpOthers: true,
  async run(context) {
    const { chat, signal } = context;
    const { rest } = earlierGoalIn(context);
    const named = COMMIT.test(rest) ? rest.toLowerCase() : undefined;
    const work = workToMerge(context, named ? "" : rest);
    const { shipment } = work ?? {};
    if (!work || !shipment?.pull)
      throw new Refusal(`That goal has no pull request. /ship opens one.${othersIn(context)}`);
    if (shipment.state.kind === "left")
      throw new Refusal(`The chat has moved to another machine since, so merge it on the host: ${shipment.pull.url}`);
    const { goal } = chat.record;
    if (goal?.id === work.goalId && (goal.status !== "complete" || turnRuns(context)))
      throw new Conflict("The goal is not complete or the agent is at work on it, so I cannot merge now.");
    const { takeTap } = await import("./merge/tap.ts");
    return takeTap(chat, { work, shipment, number: shipment.pull.number }, named, signal);
  },
};

function workToMerge(context: CommandContext, wanted: string): Work | undefined {
  const { record } = context.chat;
  if (!wanted) {
    const work = workOf(record, earlierGoalIn(context).past?.id ?? record.goal?.id);
    return lastOnRequest(record, work) ?? work;
  }
  const number = Number(NUMBER.exec(wanted)?.[1]);
  if (!number) throw new Refusal("Send /merge alone, or with earlier or a pull request's number, as in /merge #12.");
  const isNamed = ({ number: own, url }: { number: number; url: string }): boolean =>
    own === number && (!wanted.includes("://") || wanted.toLowerCase().includes(url.toLowerCase()));
  const found = forge.of(record).works.filter(({ shipment }) => shipment?.pull && isNamed(shipment.pull));
  if (new Set(found.map(({ shipment }) => shipment?.pull?.url)).size > 1)
    throw new Refusal(`This chat has a #${number} in several repositories. Send /merge with its address.`);
  if (found.length > 0) return found.at(-1);
  throw new Refusal(
    `No goal of this chat has that pull request. A task's is merged in its thread.${othersIn(context)}`,
  );
}

function othersIn({ chat }: CommandContext): string {
  const open = forge.of(chat.record).works.flatMap(({ shipment }) => (followingOf(shipment) && shipment?.pull) || []);
  return open.length > 0 ? ` Open here: ${open.map(({ number }) => `/merge #${number}`).join(", ")}.` : "";
}
