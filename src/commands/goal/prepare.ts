import { basename } from "node:path";
import type { Attachment } from "../../adapters/adapter.ts";
import { parseTokens } from "../../goal/amounts.ts";
import { parseContract } from "../../goal/contract/index.ts";
import { spokenTermsOf } from "../../goal/contract/spoken.ts";
import type { NewGoal } from "../../goal/goal.ts";
import { type Contract, MAX_CONTRACT_LENGTH } from "../../goal/terms.ts";
import { decodeText } from "../../util/decode.ts";
import { Refusal } from "../../util/errors.ts";
import { code, literal } from "../../util/markdown.ts";
import { randomId } from "../../util/text.ts";
import { TEXT_FILE } from "../../work/files/incoming.ts";
import { readSmall } from "../../work/files/scratchpad.ts";
import type { CommandContext } from "../command.ts";
import type { Controls } from "../controls.ts";
import { parseCommand } from "../handler.ts";

/** Reads a new goal from a command and its files, and refuses terms that could not be kept. */
export async function prepareGoal(context: CommandContext, defaultObjective = ""): Promise<NewGoal> {
  return fitToFolder(context, await readGoal(context, defaultObjective));
}

/** The goal as the user wrote it, whichever folder it will work in. */
export async function readGoal(context: CommandContext, defaultObjective = ""): Promise<NewGoal> {
  const { chat, entry, argument, signal } = context;
  let contract = parseContract(argument);
  const attachments: string[] = [];
  if (entry.attachments?.length) context.runsLong();
  const others: Attachment[] = [];
  const leftOut: string[] = [];
  // A file that holds the goal's own text must be read. Other files may be skipped if they fail.
  for (const attachment of entry.attachments ?? []) {
    // A task cannot see this chat's files, and a thread's first message is pointed at without the user's choosing.
    if (attachment.isQuoted && attachment.kind !== "voice" && parseCommand(entry.text)?.name === "task") {
      leftOut.push(attachment.name);
      continue;
    }
    const isRead = !attachment.isQuoted && (!contract.objective || attachment.kind === "voice");
    const text = isRead ? await chat.incoming.readAsText(attachment, MAX_CONTRACT_LENGTH, signal) : undefined;
    if (text === undefined) others.push(attachment);
    else if (contract.objective) contract.objective += `\n\n${text}`;
    else contract = parseContract(`${text}\n\n${argument}`);
  }
  if (leftOut.length > 0)
    await chat.tell(`The task starts without ${literal(leftOut.join(", "))}. Send what it needs in its thread.`);
  const quoted = entry.quoted ? [entry.quoted] : [];
  await chat.incoming.takeEach({ ...entry, attachments: others }, async (file) =>
    file.kind === "voice"
      ? quoted.push(await chat.incoming.listen(file, signal))
      : attachments.push(await chat.incoming.save(file, signal)),
  );
  if (!contract.objective && contract.outcome)
    contract = { ...contract, objective: contract.outcome, outcome: undefined };
  contract.objective ||= defaultObjective;
  if (!contract.objective)
    throw new Refusal("The goal has no objective.", "Put it first, as in /goal Make the tests pass");
  const quotes = quoted.length > 0 ? [{ source: "What the user points at", text: quoted.join("\n") }] : undefined;
  const { maxTurns } = chat.settings;
  return { id: randomId(), contract, attachments, quotes, startedBy: entry.sender.id, defaultTurns: maxTurns };
}

/** Adds the folder's own terms, and refuses those that could not be kept. `elsewhere` is where the chat is about to go. */
export async function fitToFolder(context: CommandContext, goal: NewGoal, elsewhere?: string): Promise<NewGoal> {
  const { chat } = context;
  const { root, folder, returnFolder = folder } = chat.record;
  const path = elsewhere ?? chat.folder.pathOf({ root, folder: returnFolder });
  const contract = await chat.defaultsOf({ path }).addTo(goal.contract);
  await checkTerms(context, contract, elsewhere);
  for (const file of goal.attachments) await warnOfUnusedTerms(chat, file);
  return { ...goal, contract };
}

/** With a caption such as "please do this", a contract file is only an attachment. */
async function warnOfUnusedTerms(chat: Controls, path: string): Promise<void> {
  const name = basename(path);
  if (!TEXT_FILE.test(name) || !holdsTerms(decodeText(readSmall(path, 4 * MAX_CONTRACT_LENGTH)))) return;
  const warning = `⚠ The gates and limits in ${code(name)} are not in force. To use it as the contract, send it with a bare /goal.`;
  await chat.tell(warning);
}

function holdsTerms(text: string): boolean {
  try {
    const { gates, protect, limits } = parseContract(text);
    return gates.length + protect.length + Object.keys(limits).length > 0;
  } catch {
    return false;
  }
}

/** Refuses terms that could not be kept, and adds the budget of `/goal:500k` to `contract`. */
export async function checkTerms(context: CommandContext, contract: Contract, elsewhere?: string): Promise<void> {
  const { chat, signal, runsLong } = context;
  checkLimits(context, contract);
  if (contract.skills.length > 0) {
    const known = (await chat.folder.skills(elsewhere)).map(({ name }) => name.toLowerCase());
    const missing = contract.skills.find((name) => !known.includes(name.toLowerCase()));
    if (missing) throw new Refusal(`There is no skill named ${missing}.`, "/skills lists them.");
  }
  // Checkpoints can be tried only in the chat's own folder. Elsewhere, the goal's first checkpoint is the test.
  if (contract.protect.length > 0 && !elsewhere) {
    runsLong();
    await chat.checkpoints.protection.requireWorking(signal);
  }
}

/** The part of `checkTerms` that depends on no folder. */
export function checkLimits({ chat, suffix }: CommandContext, contract: Contract): void {
  const { state, detail } = chat.workspaces.confinement;
  if (state === "refusing") throw new Refusal(detail);
  const { withoutCost } = chat.setup();
  if (suffix !== undefined) {
    const tokens = parseTokens(suffix);
    if ((contract.limits.tokens ?? tokens) !== tokens) throw new Refusal("The goal names two token budgets. Keep one.");
    contract.limits.tokens = tokens;
  }
  if (contract.limits.cost === undefined || !withoutCost) return;
  const spoken = spokenTermsOf(contract).find((term) => term.isSure && "field" in term && term.field === "cost");
  throw new Refusal(withoutCost + (spoken ? ` If "${spoken.words}" is no limit of this goal, put it in quotes.` : ""));
}
