import { read } from "../lib/api.js";
import { byId, byIdAs, draw, element } from "../lib/dom.js";

/** @import { Place } from "../../src/adapters/adapter.ts" */

/** These values cannot clash with a folder, since no folder's name holds a slash. */
const [TOP, REPOSITORY] = ["/", "/repository"];

const [choice, address] = [byIdAs("goal-place", HTMLSelectElement), byIdAs("goal-repository", HTMLInputElement)];
choice.onchange = () => {
  showAddress();
  if (address.required) address.scrollIntoView({ block: "nearest" });
};

/**
 * Offers the folders that the chat can work in. The current choice is kept.
 * @param {string} chat
 */
export async function offerPlaces(chat) {
  const answer = await read.folders(chat).catch(() => undefined);
  if (!answer && choice.length > 0) return;
  const picked = choice.value;
  // A picked folder that is gone stays picked, so that the goal is refused and does not start somewhere else.
  const folders = new Set([...(answer?.folders ?? []), ...(picked && !picked.startsWith("/") ? [picked] : [])]);
  const options = [
    ["", "The chat's own folder, as it is"],
    [TOP, "The top of the workspace"],
    ...[...folders].map((name) => [name, `Folder: ${name}`]),
    [REPOSITORY, "A repository to clone…"],
  ];
  draw(choice, options, () => options.map(([value, label]) => element("option", { value }, label)));
  choice.value = picked;
  showAddress();
}

/**
 * Undefined for the chat's own folder.
 * @returns {Place | undefined}
 */
export function chosenPlace() {
  if (choice.value === REPOSITORY) return { repository: address.value.trim() };
  return choice.value ? { folder: choice.value === TOP ? "" : choice.value } : undefined;
}

export function showAddress() {
  address.required = choice.value === REPOSITORY;
  address.pattern = address.required ? ".*\\S.*" : ".*";
  byId("goal-repository-field").hidden = !address.required;
}
