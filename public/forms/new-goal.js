import { hasStatus, isOutage, read } from "../lib/api.js";
import { oneAtATime } from "../lib/attempts.js";
import { byId, byIdAs, element, fill, focus } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { chatId, linkTo } from "../lib/place.js";
import { guarded } from "../lib/taps.js";
import { createAttachments } from "./attachments.js";
import { createDialog } from "./dialog.js";
import { chosenPlace, offerPlaces, showAddress } from "./workplace.js";

/** @import { FormField } from "../../src/adapters/adapter.ts" */
/** @import { ChatDetails } from "../../src/adapters/web/view.ts" */

const { form, complaint, open, close, submit } = createDialog("goal", describeLateCancel);
const chatName = byIdAs("goal-chat", HTMLInputElement);
const question = byId("goal-question");
/** @type {File[]} */
const files = [];
const parts = { button: byId("goal-attach"), list: byId("goal-attached"), textBox: form, complaint };
const attachments = createAttachments(parts, files);
/** @type {{ prefix: string, input: HTMLInputElement }[]} */
let fields = [];
/** The chat that the form was last opened for, or "" for a new chat. */
let openedFor = "";
/**
 * The id of the goal that the form was opened below. A user who presses New goal there knows about that goal.
 * @type {Promise<string | undefined> | undefined}
 */
let knownGoal;
/**
 * The last goal that was sent, and the goal that it replaces, until the gateway has confirmed it.
 * @type {{ content: string, goal: string | null } | undefined}
 */
let unconfirmed;

/** Draws the fields that the gateway declares, only once, so that an outage cannot wipe them or the typed text. */
export const prepareGoalForm = oneAtATime(async () => {
  if (fields.length > 0) return;
  const { commands = [] } = (await read.commands().catch(() => undefined)) ?? {};
  const declared = commands.find(({ name }) => name === "goal")?.form?.fields ?? [];
  fields = declared.map((field) => ({ prefix: field.prefix, input: inputOf(field) }));
  const labels = declared.map(({ label }, index) => element("label", {}, label, fields[index]?.input));
  if (labels.length > 0) fill(byId("goal-fields"), labels);
});

/** Without `chat`, the goal gets a chat of its own. */
export function openGoalForm(chat = "") {
  if (chat || openedFor || !chatName.value) chatName.value = chat || `goal-${Date.now().toString(36)}`;
  openedFor = chat;
  knownGoal = chat
    ? read.chat(chat).then(
        ({ goal }) => goal?.id,
        () => undefined,
      )
    : undefined;
  unconfirmed = undefined;
  fill(question);
  open();
  void offerPlaces(chosenChat());
}

const chosenChat = () => chatId(chatName.value.trim());

/** @param {FormField} field */
function inputOf({ placeholder, required = false, multiline }) {
  // A phone's keyboard would capitalise a gate's command.
  const typing = multiline ? { rows: 3 } : { autocapitalize: "off" };
  const input = element(multiline ? "textarea" : "input", { placeholder, required, ...typing });
  return /** @type {HTMLInputElement} */ (input);
}

/** @param {string} chat */
const lookAt = (chat) => read.chat(chat).catch((error) => (hasStatus(error, 404) ? undefined : Promise.reject(error)));

/**
 * The gateway replaces the old goal, moves the chat and starts the new goal in one step, or does none of it.
 * @param {string} [replaces] The id of the goal that the user has agreed to replace.
 */
async function start(replaces) {
  const chat = chosenChat();
  let isStarted = false;
  await submit(byId("goal-start"), async (send, signal) => {
    fill(question);
    if (fields.length === 0) throw new Error("The gateway has not sent this form yet.");
    const lines = fields.flatMap(({ prefix, input }) => (input.value.trim() ? [prefix + input.value.trim()] : []));
    const [text, place] = [["/goal", ...lines].join("\n"), chosenPlace()];
    const content = JSON.stringify([chat, text, place]);
    // After an outage, the chat's goal may be the one that this form has just sent.
    if (unconfirmed?.content !== content) {
      const [existing, known] = await Promise.all([lookAt(chat), knownGoal]);
      signal.throwIfAborted();
      if (existing && !mayReplace(existing, replaces, known)) return ask(existing);
      unconfirmed = { content, goal: existing?.goal?.id ?? null };
    }
    await send(chat, { text, place, attached: files, goal: unconfirmed.goal }).catch((error) => {
      if (!isOutage(error) && !signal.aborted) unconfirmed = undefined;
      throw error;
    });
    isStarted = !signal.aborted;
  });
  if (!isStarted) return;
  form.reset();
  showAddress();
  attachments.replace([]);
  close();
  location.hash = linkTo({ chat, tab: "turns" });
}

/** @type {(chat: ChatDetails, agreed: string | undefined, known: string | undefined) => boolean} */
function mayReplace({ goal }, agreed, known) {
  if (goal?.status === "active" || goal?.status === "waiting")
    throw new Error("A goal is running in that chat. Stop it first, or give this one a chat of its own.");
  return !goal || goal.id === agreed || (goal.id === known && goal.status === "complete");
}

/** @param {ChatDetails} chat */
function ask({ id, goal, queued, folder }) {
  const onclick = () => form.reportValidity() && start(goal?.id);
  const replace = guarded(element("button", { type: "button", onclick }, "Replace it"));
  const status = goal?.status === "budget_limited" ? "out of budget" : goal?.status;
  const place = chosenPlace();
  const mayMove = place && !("folder" in place && place.folder === folder);
  const dropped = mayMove && queued.length > 0 ? ` Moving the chat drops ${count(queued.length, "queued goal")}.` : "";
  const fate = `If you replace it, it can still be reviewed, but not resumed.${dropped} To keep it, name another chat.`;
  const words = [
    element("p", {}, `${id} already has a goal, which is ${status}:`),
    element("p.objective", {}, goal?.objective),
    element("p.muted", {}, fate),
  ];
  fill(question, element("div.stack", {}, words), element("div.row", {}, replace));
  // This also puts a phone's keyboard away.
  focus(question);
}

/** @param {string} chat */
function describeLateCancel(chat) {
  const link = element("a.link", { href: linkTo({ chat }), onclick: close }, "Open it to stop it.");
  return element("p", {}, "The goal had started before Cancel reached the gateway. ", link);
}

form.onsubmit = (event) => {
  event.preventDefault();
  void start();
};
// The question tells what the form, as it stood, would drop.
form.oninput = () => fill(question);
chatName.onchange = () => offerPlaces(chosenChat());
