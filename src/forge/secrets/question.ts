import { button } from "../../chat/buttons.ts";
import type { Edit } from "../../chat/edit.ts";
import type { ChatRecord } from "../../chat/record.ts";
import { Refusal } from "../../util/errors.ts";
import { code, literal } from "../../util/markdown.ts";
import { head } from "../../util/text.ts";
import { noteFailure } from "../ship/failure.ts";
import { type Choice, forge, type Suspect } from "../state.ts";
import type { Finding } from "./scan.ts";

const LISTED_FILES = 10;
const MAX_SUSPECTS = 1000;
/** Matches `without`, `anyway .env.bak`, or a button's `anyway #1a2b3c4d5e`. */
const ANSWER = /^(without|anyway)[.!]?(?:\s+(?:#([\w-]+)|`?(.+?)`?))?$/i;

/** Files that the user has not decided about seem to hold secrets. */
export class SecretsFound extends Refusal {
  constructor(readonly findings: readonly Finding[]) {
    super(`Nothing was pushed, since that would give away secrets.\n${listOf(findings, String, String)}`);
  }
}

/** What the user has said about the file with exactly these contents. */
export function choiceFor(record: ChatRecord, { path, blob, isOwn }: Finding): Choice | undefined {
  const choice = forge.of(record).suspects?.find((each) => each.path === path && each.blob === blob)?.choice;
  return isOwn && choice === "anyway" ? undefined : choice;
}

/** Names the files, and offers the choices. The question replaces any that is still open. */
export function ask(edit: Edit, goalId: string, findings: readonly Finding[]): void {
  const state = forge.in(edit);
  const question = edit.newId();
  const asked = findings.map(({ path, blob, isOwn }) => ({ path, blob, isOwn, question, goalId }));
  const decided = state.suspects?.filter(({ path, choice }) => choice && !asked.some((each) => each.path === path));
  state.suspects = [...asked, ...(decided ?? [])].slice(0, MAX_SUSPECTS);
  const them = findings.length > 1 ? "them" : "it";
  const mayGo = findings.every(({ isOwn }) => !isOwn);
  const offer = (label: string, choice: Choice): ReturnType<typeof button> => ({
    ...button(label, `/ship ${choice} #${question}`, goalId),
    typed: `/ship ${choice}`,
  });
  const lines = [
    "⚠ Nothing was pushed, since that would give away secrets.",
    listOf(findings, code, literal),
    "",
    mayGo
      ? `Send /ship without to leave ${them} out, or /ship anyway to push ${them} too.`
      : `Goalpost never pushes its own keys. Send /ship without to leave ${them} out, or /revise to have the key removed.`,
    ...(findings.length > 1 ? ["Add a file's path to decide about that file alone."] : []),
  ];
  const buttons = [offer(`Leave ${them} out`, "without"), ...(mayGo ? [offer("Push anyway", "anyway")] : [])];
  noteFailure(edit, goalId, lines.slice(0, 2).join("\n"), buttons);
  edit.post(lines.join("\n"), { buttons, isNotice: false });
}

/** Stores the answer that follows `/ship`, if any. Without a path, it is for the files that wait for an answer. */
export function answer(edit: Edit, argument: string): void {
  const [, word, question, path] = ANSWER.exec(argument) ?? [];
  if (!word) return;
  const choice = word.toLowerCase() as Choice;
  const { suspects = [] } = forge.in(edit);
  // A command that runs again after a crash finds its own answer stored.
  const isOpen = (suspect: Suspect): boolean => suspect.choice === undefined || suspect.choice === choice;
  const meant = suspects.filter((suspect) =>
    path ? suspect.path === path : isOpen(suspect) && (!question || suspect.question === question),
  );
  if (question && meant.length === 0) throw new Refusal("That question is over, so the button did nothing.");
  if (path && meant.length === 0) throw new Refusal(`/ship has not asked about ${path}. Write the path as it did.`);
  const own = choice === "anyway" && meant.find(({ isOwn }) => isOwn);
  if (own)
    throw new Refusal(
      `${own.path} holds one of Goalpost's own keys, which are never pushed. Send /ship without ${own.path}, or /revise to have the key removed.`,
    );
  for (const suspect of meant) suspect.choice = choice;
}

function listOf(findings: readonly Finding[], name: (text: string) => string, say: (text: string) => string): string {
  const ownFirst = findings.toSorted((a, b) => Number(b.isOwn ?? false) - Number(a.isOwn ?? false));
  const lines = ownFirst.slice(0, LISTED_FILES).map(({ path, reason }) => `• ${name(head(path, 200))} ${say(reason)}`);
  return [...lines, ...(findings.length > LISTED_FILES ? [`• and ${findings.length - LISTED_FILES} more`] : [])].join(
    "\n",
  );
}
