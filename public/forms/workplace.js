import { read } from "../lib/api.js";
import { byId, byIdAs, draw, element } from "../lib/dom.js";

/** @import { ChatDetails } from "../../src/adapters/web/view.ts" */
/** @import { createSender } from "../lib/sender.js" */

/** No folder's name holds a slash. */
const [TOP, REPOSITORY] = ["/", "/repository"];
const CLONE_POLL_MS = 1000;
const MAX_CLONE_POLLS = 900;

const [choice, address] = [byIdAs("goal-place", HTMLSelectElement), byIdAs("goal-repository", HTMLInputElement)];
choice.onchange = showAddress;

/**
 * Offers the folders that the chat can work in. What was picked stays picked if it is still there.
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
 * The command that takes the chat to the chosen place, unless it is there.
 * @param {ChatDetails | undefined} chat
 */
export function moveFor(chat) {
  if (choice.value === REPOSITORY) return `/repo ${address.value.trim()}`;
  const folder = choice.value === TOP ? "" : choice.value;
  return choice.value === "" || folder === (chat?.folder ?? "") ? undefined : `/cd ~/${folder}`;
}

/**
 * Resolves only once the chat is there, since a goal sent sooner would start in the wrong place if the move failed.
 * @type {(chat: string, command: string, send: ReturnType<typeof createSender>) => Promise<void>}
 */
export async function move(chat, command, send) {
  if ((await send(chat, command)).outcome === "done") return;
  // A long clone outlasts its request, and a repeat after an outage does not say how the first went.
  for (let polls = 0; polls < MAX_CLONE_POLLS && (await read.chat(chat)).commands > 0; polls++)
    await new Promise((resolve) => setTimeout(resolve, CLONE_POLL_MS));
  // Once it has worked, the same command is quick. If it failed, this gives the reason.
  if ((await send(chat, command)).outcome !== "done")
    throw new Error(`The goal was not started, as the repository is not there yet. The chat ${chat} says why.`);
}

export function showAddress() {
  address.required = choice.value === REPOSITORY;
  byId("goal-repository-field").hidden = !address.required;
}
