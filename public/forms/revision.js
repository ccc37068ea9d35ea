import { byId, byIdAs, element } from "../lib/dom.js";
import { createAttachments } from "./attachments.js";
import { createDialog } from "./dialog.js";

const KEPT_DRAFTS = 20;
const TOO_LATE = "The goal had been reopened before Cancel reached the gateway. Close this, and press Stop to end it.";

const { form, complaint, open, close, submit } = createDialog("revision", () => element("p", {}, TOO_LATE));
const text = byIdAs("revision", HTMLTextAreaElement);
/** @type {File[]} */
const files = [];
const parts = { button: byId("revision-attach"), list: byId("revision-attached"), textBox: text, complaint };
const attachments = createAttachments(parts, files);
/** What the dialog was last opened for. */
let subject = { chat: "", goal: "" };
/**
 * The unsent drafts for other goals, by the goal's id and oldest first.
 * @type {Map<string, { text: string, files: File[] }>}
 */
const drafts = new Map();

/**
 * Asks what must change, and reopens the complete goal with the answer. The gateway refuses if the chat has another
 * goal by then.
 * @param {string} chat
 * @param {string} goal
 */
export function openRevision(chat, goal) {
  if (goal !== subject.goal) swapDraft(goal);
  subject = { chat, goal };
  open();
}

/** @param {string} goal */
function swapDraft(goal) {
  if (text.value || files.length > 0) drafts.set(subject.goal, { text: text.value, files: [...files] });
  const draft = drafts.get(goal);
  for (const id of [goal, ...[...drafts.keys()].slice(0, -KEPT_DRAFTS)]) drafts.delete(id);
  text.value = draft?.text ?? "";
  attachments.replace(draft?.files ?? []);
}

form.onsubmit = async (event) => {
  event.preventDefault();
  if (!text.value.trim()) return text.focus();
  const command = { text: `/revise ${text.value}`, attached: files, goal: subject.goal };
  if (!(await submit(byId("revision-send"), (send) => send(subject.chat, command)))) return;
  text.value = "";
  attachments.replace([]);
  close();
};
