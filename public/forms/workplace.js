import { read } from "../lib/api.js";
import { byId, byIdAs, draw, element } from "../lib/dom.js";

/** @import { ChatDetails } from "../../src/adapters/web/view.ts" */
/** @import { createSender } from "../lib/sender.js" */

/** These values cannot clash with a folder, since no folder's name holds a slash. */
const [TOP, REPOSITORY] = ["/", "/repository"];
const CLONE_POLL_MS = 1000;
const MAX_CLONE_POLLS = 900;

const [choice, address] = [byIdAs("goal-place", HTMLSelectElement), byIdAs("goal-repository", HTMLInputElement)];
choice.onchange = showAddress;

/**
 * Offers the folders that the chat can work in. The current choice is kept if it is still offered.
 * @param {string} chat
 */
export async function offerPlaces(chat) {
  const answer = await read.folders(chat).catch(() => undefined);
  if (!answer && choice.length > 0) return;
  const picked = choice.value;
  const options = [
    ["", "The chat's own folder, as it is"],
    [TOP, "The top of the workspace"],
    ...(answer?.folders ?? []).map((name) => [name, `Folder: ${name}`]),
    [REPOSITORY, "A repository to clone…"],
  ];
  draw(choice, options, () => options.map(([value, label]) => element("option", { value }, label)));
  choice.value = options.some(([value]) => value === picked) ? picked : "";
  showAddress();
}

/**
 * The command that moves the chat to the chosen place, or undefined if the chat is already there.
 * @param {ChatDetails | undefined} chat
 */
export function moveFor(chat) {
  if (choice.value === REPOSITORY) return `/repo ${address.value.trim()}`;
  const folder = choice.value === TOP ? "" : choice.value;
  return choice.value === "" || folder === (chat?.folder ?? "") ? undefined : `/cd ~/${folder}`;
}

/**
 * Resolves only once the chat has moved, since a goal sent sooner would start in the wrong place if the move failed.
 * @type {(chat: string, command: string, send: ReturnType<typeof createSender>) => Promise<void>}
 */
export async function move(chat, command, send) {
  if ((await send(chat, command)).outcome === "done") return;
  // A long clone outlasts its request, and a duplicate sent after an outage does not report the first try's outcome.
  for (let polls = 0; polls < MAX_CLONE_POLLS && (await read.chat(chat)).commands > 0; polls++)
    await new Promise((resolve) => setTimeout(resolve, CLONE_POLL_MS));
  // Repeating the command is quick if the move worked, and reports the reason if the move failed.
  if ((await send(chat, command)).outcome !== "done")
    throw new Error(`The goal was not started, as the repository is not there yet. The chat ${chat} says why.`);
}

export function showAddress() {
  address.required = choice.value === REPOSITORY;
  byId("goal-repository-field").hidden = !address.required;
}
