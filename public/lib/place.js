/** @typedef {{ chat?: string, goal?: string, tab?: string }} Place `goal` names an earlier goal. */

/** A token may hold a plus sign, which `URLSearchParams` would read as a space. */
export const fragment = () => new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));

/** @returns {Place} */
export function currentPlace() {
  const [chat, goal, tab] = ["chat", "goal", "tab"].map((name) => fragment().get(name) || undefined);
  return { chat: chat && chatId(chat), goal, tab };
}

/** @param {Place} place */
export function linkTo({ chat = "", goal, tab }) {
  return `#chat=${chat}${goal ? `&goal=${goal}` : ""}${tab ? `&tab=${tab}` : ""}`;
}

/**
 * A name without a platform prefix means a web chat.
 * @param {string} name
 */
export const chatId = (name) => (name.includes(":") ? name : `web:${name}`);
