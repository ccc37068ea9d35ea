import type { Message, Session } from "../../model/model.ts";
import { bothEnds, tail } from "../../util/text.ts";
import { STOPPED, wordsOf } from "../messages.ts";
import type { Run } from "./run.ts";

/** Goalpost keeps a copy of the conversation only for an agent that takes over. Past this length the copy is halved. */
const MAX_MESSAGES = 80;
const RECAP_LENGTH = 12_000;
const ENTRY_LENGTH = 1500;
const INTERRUPTED =
  "[You were interrupted by a restart during the request below. Whether your last command finished is unknown: check before you repeat anything.]";
const WAS_STOPPED =
  "[Your last turn was broken off, and a command in it may not have finished. Do not go on with it unless you are asked to.]";
/** Stands for the reply of a turn that the agent refused. */
export const REFUSED = "[I refused this request.]";

/** The agent's latest session in this history, or undefined if there is none or it was in another folder. */
export function storedSession({ history, settings, workspace }: Run): Session | undefined {
  const session = history.messages
    .flatMap((message) => (message.role !== "tool" && message.session) || [])
    .findLast(({ agent }) => agent === settings.name);
  return session?.folder === workspace.folder ? session : undefined;
}

/** The history up to the last message that the agent's session took part in. */
export function knownTo(sessionId: string, { history: { messages } }: Run): Message[] {
  return messages.slice(
    0,
    messages.findLastIndex((each) => each.role !== "tool" && each.session?.id === sessionId) + 1,
  );
}

/** The reply of a turn that had already ended when Goalpost stopped. */
export function storedReply({ history, id }: Run): string | undefined {
  const [prompt, reply] = history.messages.slice(-2);
  return prompt?.role === "user" && prompt.turn === id && reply?.role === "assistant" ? reply.text : undefined;
}

/** Stores the turn's prompt, and returns the text to send: the prompt plus any context that the agent lacks. */
export async function openTurn(run: Run, session: Session, isResumed: boolean): Promise<string> {
  const { history, id, prompt, said } = run;
  const last = history.messages.at(-1);
  const isRetry = last?.role === "user" && last.turn === id;
  const known = isResumed ? knownTo(session.id, run).length : 0;
  const missed = history.messages.slice(known, isRetry ? -1 : undefined);
  // An agent forgets a prompt that it has refused, and that prompt may have held the instructions and the goal.
  const mayHaveForgotten = history.messages.findLast(({ role }) => role === "assistant")?.text === REFUSED;
  const parts = [
    isResumed && !mayHaveForgotten ? "" : run.instructions,
    recapOf(missed),
    missed.length > 0 || mayHaveForgotten || (isRetry && !isResumed) ? await run.reminder() : "",
    isRetry ? INTERRUPTED : last?.role === "user" ? WAS_STOPPED : "",
    prompt,
  ];
  if (last?.role === "user" && !isRetry) await history.append({ role: "assistant", text: STOPPED, calls: [] });
  const stored: Message = { role: "user", text: prompt, turn: id, said, session };
  if (isRetry) await history.replace(history.messages.with(-1, stored));
  else await history.append(stored);
  // Agents would run a prompt such as /status as their own command.
  return parts
    .filter(Boolean)
    .join("\n\n")
    .replace(/^(?=\s*\/)/, "[From the chat:]\n");
}

export async function closeTurn({ history }: Run, session: Session, reply: string): Promise<void> {
  await history.append({ role: "assistant", text: reply, calls: [], session });
  if (history.messages.length <= MAX_MESSAGES) return;
  const recent = history.messages.slice(-MAX_MESSAGES / 2);
  await history.replace(recent.slice(recent.findIndex(({ role }) => role === "user")));
}

function recapOf(messages: readonly Message[]): string {
  const entries = messages.flatMap((message) => {
    if (message.role === "user") return `User: ${bothEnds(wordsOf(message), ENTRY_LENGTH)}`;
    return message.role === "assistant" && message.text ? `Agent: ${bothEnds(message.text, ENTRY_LENGTH)}` : [];
  });
  const recap = tail(entries.join("\n"), RECAP_LENGTH);
  return (
    recap &&
    `[Earlier in this chat. These requests are handled: do not act on them again.]\n${recap}\n[End of the earlier part]`
  );
}
