import { type Goal, usedUpBudget } from "../../goal/goal.ts";
import type { WriteUp } from "../../goal/write-up.ts";
import type { Mask } from "../../util/secrets.ts";
import { oneLine } from "../../util/text.ts";
import type { Graded } from "../../work/results.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import type { Site } from "../git/site.ts";
import { WITHHELD } from "../secrets/personal.ts";
import { screensFor } from "../secrets/publish.ts";
import type { Result, Work } from "../state.ts";
import { type Conventions, conventionsAt } from "./conventions.ts";
import { tidyMessage, withoutSignOff } from "./messages.ts";
import { plainDescription, plainSubject, plainUpdate } from "./plain.ts";
import { type Answer, questionOf, readAnswer } from "./question.ts";
import type { Unpushed } from "./unpushed.ts";

const READ_TURNS = 20;
const QUOTED_REPLIES = 3;
const TITLE_LENGTH = 100;
const NO_CONVENTIONS = { templates: [], rules: [], history: [], style: { signsOff: false, isTyped: false } };

type Written = Pick<Result, "base" | "tree" | "origin">;

/**
 * Has the agent write up the chat's goal, and stores that with the goal. A result that is written up already costs no
 * call. Whatever the agent fails to give is made from the diff, so only a stop makes this reject.
 */
export async function writeUp(
  site: Site,
  goal: Goal,
  result: Written,
  unpushed: Unpushed,
  { grade, idle }: Graded,
): Promise<WriteUp> {
  const { chat, graph } = site;
  const { trees } = graph.store;
  const { base, tree } = result;
  const { writeUp: earlier } = goal;
  const isEarly = grade === undefined;
  const isFinal = earlier && (isEarly || !earlier.isEarly);
  if (isFinal && earlier.tree === tree)
    return earlier.base === base ? earlier : store(site, goal, { ...earlier, base });
  // Only other people's commits have come in.
  if (isFinal && earlier.tree === unpushed.sameAs) return store(site, goal, { ...earlier, base, tree, message: "" });

  const conventions = await conventionsOf(site, result);
  const { style } = conventions;
  const [changes, diff] = [await trees.changes(base, tree), await trees.patch(base, tree)];
  const turns = await chat.traces(READ_TURNS);
  const replies = turns.filter(({ ending, reply }) => ending !== "provider_failed" && reply).slice(-QUOTED_REPLIES);
  const commits: { id: string; parent: string; message: string }[] = [];
  for (const id of unpushed.commits) {
    const { parents, message } = await graph.read(id);
    commits.push({ id, parent: parents[0] ?? base, message: withoutSignOff(readable(message)).trim() });
  }
  const agentsWords = [...replies.map(({ reply }) => reply), ...commits.map(({ message }) => message)];
  const { strict: screen, secrets } = await screensFor(chat, goal, diff, agentsWords);

  const material = {
    // Whoever has opened the request that this goal continues has filled in its template.
    conventions: site.repository.pull ? { ...conventions, templates: [] } : conventions,
    diff,
    unpushed: (await unpushed.patch()) ?? diff,
    words: replies.map(({ reply }) => screen(reply)),
    commits: commits.map(({ message }) => screen(message)),
    quotes: goal.quotes ?? [],
    earlier,
    isUnfinished: isEarly,
  };
  const question = questionOf(material, chat.settings.contextWindow);
  // The judge has spent its part since `goal` was read.
  const isSpent = usedUpBudget(chat.record.goal ?? goal, Date.now()) !== undefined;
  const reply = isSpent ? "" : await chat.ask(question, goal.id, { signal: site.signal, idle });
  const answer = usable(readAnswer(reply), (await screensFor(chat, goal, diff, [reply])).forHost);

  const reworded: WriteUp["reworded"] = {};
  for (const [index, { id, parent, message }] of commits.entries()) {
    const isPrivate = material.commits[index] !== secrets(message);
    const better = answer.reworded[index] ?? (isPrivate && plainSubject(await trees.changes(parent, id), style));
    if (better) reworded[id] = better;
  }
  const since = async (): Promise<string | undefined> => {
    const newer = earlier && (await trees.changes(earlier.tree, tree).catch(() => changes));
    return newer?.length ? plainUpdate(earlier?.description ?? "", newer) : earlier?.description;
  };
  const title = answer.title ?? earlier?.title ?? plainSubject(changes, style);
  const description = answer.description ?? (await since()) ?? plainDescription(changes);
  const message = answer.message ?? "";
  return store(site, goal, { base, tree, isEarly, title, description, message, reworded, style });
}

/**
 * The goal's write-up, or else one made from the diff. An older version's goal has none. And once a goal's request is
 * merged, only the message about its last round still fits the new request.
 */
export async function writeUpToShip(site: Site, { writeUp }: Goal, work: Work & { result: Result }): Promise<WriteUp> {
  const { base, tree } = work.result;
  const written = writeUp?.tree === tree ? writeUp : undefined;
  if (written && (written.base === base || !work.ended)) return written;
  const { style } = written ?? (await conventionsOf(site, work.result));
  const changes = await site.graph.store.trees.changes(base, tree);
  const { message = "", reworded = {} } = written ?? {};
  const [subject, ...body] = message.split("\n");
  const description = `${body.join("\n")}\n\n${plainDescription(changes)}`.trim();
  return { base, tree, title: subject || plainSubject(changes, style), description, message, reworded, style };
}

function conventionsOf({ graph, repository, signal }: Site, { origin }: Written): Promise<Conventions> {
  const host = /github|\.ghe\.com/i.test(repository.address) ? "github" : "gitea";
  return conventionsAt(graph.store, origin, host).catch(() => {
    signal.throwIfAborted();
    return NO_CONVENTIONS;
  });
}

/** A title or a commit's message with a gap in it is of no use, whereas a description can bear one. */
function usable({ title, message, description, reworded }: Answer, mask: Mask): Answer {
  const whole = (text = ""): string | undefined => {
    const shown = tidyMessage(mask(text));
    const [subject = ""] = shown.split("\n");
    if (!/\p{L}/u.test(subject) || subject.includes(WITHHELD)) return undefined;
    return shown.includes(WITHHELD) ? subject : shown;
  };
  // Gitea takes a title that starts with `WIP:` for a draft.
  const line = whole(oneLine(title ?? "", Infinity).replace(/^(\[WIP\]|WIP:|#+)\s*/i, ""));
  return {
    title: line && oneLine(line, TITLE_LENGTH),
    message: whole(message),
    description: description && mask(description),
    reworded: reworded.map((text) => whole(text)),
  };
}

async function store({ chat }: Site, { id }: Goal, written: WriteUp): Promise<WriteUp> {
  await chat.update((edit) => edit.apply({ type: "written_up", goalId: id, writeUp: written }));
  return written;
}
