import { attempt } from "../lib/attempts.js";
import { byId, byIdAs } from "../lib/dom.js";
import { createSender } from "../lib/sender.js";
import { createAttachments } from "./attachments.js";

const [dialog, text] = [byIdAs("revision-dialog", HTMLDialogElement), byIdAs("revision", HTMLTextAreaElement)];
const complaint = byId("revision-error");
const send = createSender();
/** @type {File[]} */
const files = [];
const parts = { button: byId("revision-attach"), list: byId("revision-attached"), textBox: text, complaint };
const attachments = createAttachments(parts, files);
/** The chat that the draft is for. The draft survives closing the dialog, but is cleared for another chat. */
let draftFor = "";

/**
 * Asks what must change, and reopens the complete goal with the answer.
 * @param {string} chat
 */
export function openRevision(chat) {
  if (chat !== draftFor) clear();
  draftFor = chat;
  complaint.replaceChildren();
  byId("revision-cancel").onclick = () => dialog.close();
  byId("revision-form").onsubmit = async (event) => {
    event.preventDefault();
    if (!text.value.trim()) return text.focus();
    if (!(await attempt(byId("revision-send"), complaint, () => send(chat, `/revise ${text.value}`, files)))) return;
    clear();
    dialog.close();
  };
  dialog.showModal();
}

function clear() {
  text.value = "";
  attachments.remove([...files]);
}
