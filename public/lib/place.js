/** @typedef {{ chat?: string, goal?: string, tab?: string }} Place `goal` names an earlier goal. */

/** A token may hold a plus sign, which is no space here. */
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
 * A bare name is a web chat's.
 * @param {string} name
 */
export const chatId = (name) => (name.includes(":") ? name : `web:${name}`);
