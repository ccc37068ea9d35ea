/** @import { MessageEvent } from "../../src/adapters/web/message-view.ts" */

/** As many labels as the gateway keeps events. */
const KEPT_LABELS = 500;
/** Matches a command that ends in an id which only a button knows, such as `/approve d6f4bfb66d`. */
const NAMES_ID =
  /^\/(approve|approve goal|deny|merge|ship without|ship anyway|project save|verify post) #?[\da-f]{8,12}$/;
/** Matches the id at the end of such a command. */
const ID = / #?[\da-f]{8,40}$/;

/**
 * The words for a button that no message has offered, such as a control in the banner.
 * @type {Record<string, string>}
 */
const WORDS = {
  "/approve goal": "Allow for this goal",
  "/goal pause": "Pause",
  "/goal resume": "Resume",
  "/project save": "Save note",
  "/prove": "Make it a goal",
  "/revise": "Request changes",
  "/ship": "Open PR",
  "/ship anyway": "Push anyway",
  "/ship without": "Leave them out",
  "/verify post": "Post as a comment",
};

/** Returns a function to call with each of a chat's messages in order. For a press, it gives the button's words. */
export function createPressReader() {
  /**
   * By what the button sends, since one command has several labels: `/approve` allows, accepts or starts.
   * @type {Map<string, string>}
   */
  const labels = new Map();

  /** @type {(message: MessageEvent) => string | undefined} */
  return ({ from, text, buttons = [], pressed }) => {
    for (const { data, label } of buttons) labels.set(commandIn(data), label);
    for (const command of [...labels.keys()].slice(0, -KEPT_LABELS)) labels.delete(command);
    if (from !== "user") return undefined;
    // An event that an older version stored does not say that it was a press.
    if (pressed === undefined) return NAMES_ID.test(text) ? (labels.get(text) ?? wordsFor(text)) : undefined;
    const command = commandIn(pressed);
    // An option's label may be cut short, while the message has all of it.
    if (command.startsWith("#") && !text.startsWith("/")) return text;
    // "Try again" sends what "Open PR" does, so only an id ties a command to one label.
    const isOneOfAKind = command.startsWith("#") || ID.test(command);
    return (isOneOfAKind ? undefined : WORDS[command]) ?? labels.get(command) ?? wordsFor(text);
  };
}

/** @param {string} data */
export const commandIn = (data) => data.split("|")[1] ?? data;

/** @param {string} command */
function wordsFor(command) {
  const bare = command.replace(ID, "");
  const words = bare.replace(/^\/goal extend /, "extend by ").replace(/^\/(goal )?/, "");
  return WORDS[bare] ?? words.charAt(0).toUpperCase() + words.slice(1);
}
