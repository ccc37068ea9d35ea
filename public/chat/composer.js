import { createAttachments } from "../forms/attachments.js";
import { attempt } from "../lib/attempts.js";
import { byId, byIdAs } from "../lib/dom.js";
import { createSender } from "../lib/sender.js";

/**
 * Each chat's unsent reply, kept for when the user returns to the chat.
 * @type {Map<string, { text: string, files: File[], send: ReturnType<typeof createSender> }>}
 */
const drafts = new Map();

/** @param {string} chat */
export function createComposer(chat) {
  const [reply, button, complaint] = [byIdAs("reply", HTMLTextAreaElement), byId("send"), byId("reply-error")];
  const draft = drafts.get(chat) ?? { text: "", files: [], send: createSender() };
  const attachments = createAttachments(
    { button: byId("attach"), list: byId("attached"), textBox: reply, complaint },
    draft.files,
  );
  drafts.set(chat, draft);
  reply.value = draft.text;
  reply.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    button.click();
  };
  byId("reply-form").onsubmit = async (event) => {
    event.preventDefault();
    const [text, files] = [reply.value, [...draft.files]];
    if (!text.trim() && files.length === 0) return reply.focus();
    if (!(await attempt(button, complaint, () => draft.send(chat, text, files)))) return;
    // The user may have typed on meanwhile, or left the page.
    if (reply.value.startsWith(text)) reply.value = reply.value.slice(text.length);
    attachments.remove(files);
    keepDraft();
  };
  function keepDraft() {
    draft.text = reply.value;
  }
  return { keepDraft };
}
