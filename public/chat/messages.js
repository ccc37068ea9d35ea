import { byId, element, focus } from "../lib/dom.js";
import { dateOf } from "../lib/format.js";
import { inlineMarkdown, markdown } from "../lib/markdown.js";
import { buttonOf } from "./buttons.js";
import { createFiles } from "./files.js";
import { createPressReader } from "./presses.js";
import { linkTasks } from "./task-links.js";

/** @import { ChatMessage } from "../lib/stream.js" */

const KEPT_MESSAGES = 200;
/** Only this many of the newest buttons stay live, which keeps the query for spent buttons short. */
const LIVE_BUTTONS = 40;
const NEAR_END_PX = 40;

/**
 * The chat's messages, with their buttons and files.
 * @param {string} chat
 */
export function createMessages(chat) {
  const [list, complaint] = [byId("messages"), byId("reply-error")];
  const files = createFiles(chat);
  const readPress = createPressReader();
  /**
   * The newest button for each `data` value, oldest first. An older button with the same data is spent.
   * @type {Map<string, HTMLElement>}
   */
  const buttons = new Map();
  let isAtEnd = true;

  /** @param {NonNullable<ChatMessage["buttons"]>[number]} button */
  function track(button) {
    const node = buttonOf(chat, button, complaint);
    if (button.opensForm) return node;
    retire(button.data);
    buttons.set(button.data, node);
    for (const data of [...buttons.keys()].slice(0, -LIVE_BUTTONS)) retire(data);
    return node;
  }

  /** @param {string} data */
  function retire(data) {
    setSpent(buttons.get(data), true);
    buttons.delete(data);
  }

  /** @param {ChatMessage & { press?: string }} message */
  function viewOf({ from, text, press, buttons: offered = [], file, fileId, attached = [], at }) {
    return element(
      `div.message.from-${from}`,
      {},
      // The download button names the file, so a caption that is only that name is left out.
      text !== file && (from === "bot" ? linkTasks(markdown(text)) : usersWords(text, press)),
      file && fileId && files.viewOf(file, fileId),
      attached.map((name) => element("p.muted", {}, `Attached: ${name}`)),
      offered.length > 0 && element("div.row", {}, offered.map(track)),
      element("small", {}, `${from === "bot" ? "Goalpost" : "User"} · ${dateOf(at)}`),
    );
  }

  /** Scrolls to the newest message, to its first line if it is too tall, unless the user is reading older messages. */
  function keepAtEnd() {
    const newest = list.lastElementChild;
    if (isAtEnd && newest instanceof HTMLElement) list.scrollTop = newest.offsetTop;
  }

  // Without a tab stop, a keyboard could not scroll the list.
  list.tabIndex = 0;
  list.onscroll = () => {
    const newest = list.lastElementChild;
    if (!(newest instanceof HTMLElement) || !list.offsetParent) return;
    isAtEnd = list.scrollTop + NEAR_END_PX >= Math.min(newest.offsetTop, list.scrollHeight - list.clientHeight);
  };
  list.addEventListener("load", keepAtEnd, true);

  return {
    keepAtEnd,
    close: files.release,
    /** @param {ChatMessage[]} messages */
    add(messages) {
      if (messages.length === 0) return;
      const read = messages.map((message) => ({ ...message, press: readPress(message) }));
      list.append(...read.slice(-KEPT_MESSAGES).map(viewOf));
      while (list.children.length > KEPT_MESSAGES) list.firstChild?.remove();
      isAtEnd ||= list.closest("section")?.querySelector("form:focus-within") !== null;
      keepAtEnd();
    },
    /** The data of the buttons that may still work. */
    buttons: () => [...buttons.keys()],
    /** @type {(asked: string[], spent: string[]) => void} */
    markSpent(asked, spent) {
      for (const data of asked) setSpent(buttons.get(data), spent.includes(data));
    },
  };
}

/** @type {(text: string, press: string | undefined) => HTMLElement} */
function usersWords(text, press) {
  return element("p.prose", {}, press ? ["Pressed ", element("b", {}, inlineMarkdown(press))] : text);
}

/** @type {(button: HTMLElement | undefined, isSpent: boolean) => void} */
function setSpent(button, isSpent) {
  if (isSpent && button === document.activeElement && button?.parentElement) focus(button.parentElement);
  button?.toggleAttribute("disabled", isSpent);
}
