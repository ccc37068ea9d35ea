import { createAttachments } from "../forms/attachments.js";
import { isOutage } from "../lib/api.js";
import { attempt } from "../lib/attempts.js";
import { byId, byIdAs, element, fill } from "../lib/dom.js";
import { createSender } from "../lib/sender.js";
import { draftOf, storeDraft } from "./drafts.js";

/** @import { ChatMessage } from "../lib/stream.js" */

/** How many of the user's last messages are compared with a reply whose answer was lost. */
const COMPARED_MESSAGES = 20;
/** Until the chat's messages have loaded, only this device's clock tells old from new, and it may be this far ahead. */
const CLOCK_SLACK_MS = 60_000;

/** @param {string} chat */
export function createComposer(chat) {
  const [reply, button, complaint] = [byIdAs("reply", HTMLTextAreaElement), byId("send"), byId("reply-error")];
  const [form, list] = [byId("reply-form"), byId("attached")];
  const draft = draftOf(chat);
  const attachments = createAttachments({ button: byId("attach"), list, textBox: reply, complaint }, draft.files);
  /** @type {ChatMessage[]} */
  let usersMessages = [];
  let newestAt = 0;
  /** @type {File[]} */
  let sentFiles = [];

  function store() {
    storeDraft(chat, draft);
  }

  /** @type {(text: string, files: File[]) => Promise<void>} */
  async function send(text, files) {
    const after = Math.max(newestAt, Date.now() - CLOCK_SLACK_MS);
    if (draft.unconfirmed?.text !== text) draft.unconfirmed = { text, after };
    sentFiles = files;
    store();
    await draft.send(chat, text, files).catch((error) => {
      if (!isOutage(error)) draft.unconfirmed = undefined;
      store();
      throw error;
    });
    dropSent(text);
  }

  /**
   * The user may have typed on meanwhile, or left the chat and come back.
   * @param {string} text
   */
  function dropSent(text) {
    if (draft.text.startsWith(text)) draft.text = draft.text.slice(text.length);
    draft.unconfirmed = undefined;
    attachments.remove(sentFiles);
    store();
    draft.onSent?.();
  }

  /** A reply whose answer was lost to an outage or a reload is no draft any more once it shows in the chat. */
  function confirmByMessages() {
    const sent = draft.unconfirmed;
    if (!sent || button.ariaBusy) return;
    if (!usersMessages.some(({ text, at }) => at > sent.after && text.trim() === sent.text.trim())) return;
    // The sender would take the same words, typed anew, for a repeat.
    draft.send = createSender();
    dropSent(sent.text);
    fill(complaint);
  }

  draft.onSent = () => {
    reply.value = draft.text;
    // An earlier reply box may have sent files, so the list is drawn anew.
    attachments.remove([]);
  };
  reply.value = draft.text;
  const lost = draft.lostFiles.splice(0).join(", ");
  if (lost) fill(complaint, element("p.muted", {}, `A reload keeps no files. Attach again: ${lost}`));
  new MutationObserver(store).observe(list, { childList: true });
  reply.oninput = () => {
    draft.text = reply.value;
    store();
  };
  reply.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    button.click();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    const [text, files] = [reply.value, [...draft.files]];
    if (!text.trim() && files.length === 0) return reply.focus();
    await attempt(button, complaint, () => send(text, files));
    confirmByMessages();
  };

  return {
    /** @param {ChatMessage[]} messages */
    notice(messages) {
      newestAt = messages.at(-1)?.at ?? newestAt;
      usersMessages = [...usersMessages, ...messages.filter(({ from }) => from === "user")].slice(-COMPARED_MESSAGES);
      confirmByMessages();
    },
  };
}
