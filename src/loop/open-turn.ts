import type { Incoming } from "../adapters/adapter.ts";
import type { Edit } from "../chat/edit.ts";
import { mayStartEarly } from "../chat/held.ts";
import { hasWaitingMessage } from "../chat/record.ts";
import { isLive, isUnfinished } from "../goal/goal.ts";
import type { OpenTurn } from "../goal/open-turn.ts";
import { goalNote, turnPrompt, wrapUpPrompt } from "../goal/prompts.ts";
import { literal } from "../util/markdown.ts";
import { head } from "../util/text.ts";
import type { Result } from "../work/order.ts";

/** Matches a whole message such as `Yes, go ahead!`, which says no more than the button under a plan. */
const ASSENT =
  /^(?:(?:y|yes|yep|ok|okay|sure|go|go ahead|start|do it|looks good|lgtm|👍)[\s,.!]{0,3}){1,3}(?:please|thanks)?[.!]?$/iu;

type Prepared = Result & { kind: "prepared" };

/** Opens no turn if a command or a message has come while the turn was being prepared. */
export function openGoalTurn(edit: Edit, goalId: string, { context, report }: Prepared): void {
  if (report) edit.apply(report);
  const { goal } = edit.record;
  if (goal?.id !== goalId || hasWaitingMessage(edit.record)) return;
  const { step } = goal;
  if (step?.kind !== "turn" && step?.kind !== "wrap_up") return;
  const prompt = step.kind === "turn" ? turnPrompt(goal, step.note) : wrapUpPrompt(goal);
  edit.apply({ type: "turn_started" });
  open(edit, { kind: step.kind === "turn" ? "goal" : "wrap_up" }, [...context, prompt]);
}

export function openUserTurn(edit: Edit, incoming: Incoming, prepared: Prepared): void {
  const { record } = edit;
  const { text = "", folderRefusal } = prepared;
  const entry = record.inbox.find(({ id }) => id === incoming.id);
  const context = [...new Set([...(entry?.prepared?.context ?? []), ...prepared.context])];
  if (entry) entry.prepared = { context, text };
  // More has joined the message while it was being read, so it is read again.
  if (entry && (contentOf(entry) !== contentOf(incoming) || (entry.heldUntil && !mayStartEarly(entry, record)))) return;
  const { cause, proposal } = record.goal ?? {};
  if (!folderRefusal && cause === "plan" && proposal && ASSENT.test(incoming.text.trim())) {
    record.inbox = record.inbox.filter(({ id }) => id !== incoming.id);
    edit.answers = incoming.id;
    edit.apply({ type: "answer_proposal", id: proposal.id, isAccepted: true });
    return;
  }
  const unblocks = !folderRefusal && record.goal?.status === "blocked";
  if (folderRefusal) edit.post(`The goal stays blocked. ${literal(folderRefusal)}`);
  // The goal learns of an early turn once its message is whole.
  else if (!entry?.heldUntil) edit.apply({ type: "user_turn_started", text });
  if (!entry?.heldUntil) record.inbox = record.inbox.filter(({ id }) => id !== incoming.id);
  record.offers = record.offers.filter(({ isCommand }) => isCommand);
  const note = record.goal && isUnfinished(record.goal) ? goalNote(record.goal, unblocks) : "";
  const message = { id: incoming.id, sender: incoming.sender.id, text: head(text, 2000) };
  open(edit, { kind: "user", message, worksOnGoal: unblocks }, [...context, note, text]);
}

function contentOf({ text, quoted, attachments }: Incoming): string {
  return JSON.stringify([text, quoted, attachments?.length]);
}

function open(
  { record, now, newId }: Edit,
  turn: Pick<OpenTurn, "kind" | "message" | "worksOnGoal">,
  parts: string[],
): void {
  const { goal } = record;
  const prompt = parts.filter(Boolean).join("\n\n");
  const stamp = goal && isLive(goal) ? { id: goal.id, revision: goal.revision } : undefined;
  record.turn = { ...turn, id: newId(), prompt, startedAt: now, retries: 0, tokens: 0, goal: stamp };
}
