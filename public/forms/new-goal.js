import { hasStatus, read } from "../lib/api.js";
import { attempt, oneAtATime } from "../lib/attempts.js";
import { byId, byIdAs, element, fill, focus } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { chatId, linkTo } from "../lib/place.js";
import { createSender } from "../lib/sender.js";
import { guarded } from "../lib/taps.js";
import { createAttachments } from "./attachments.js";
import { move, moveFor, offerPlaces, showAddress } from "./workplace.js";

/** @import { FormField } from "../../src/adapters/adapter.ts" */
/** @import { ChatDetails } from "../../src/adapters/web/view.ts" */

const [form, dialog] = [byIdAs("goal-form", HTMLFormElement), byIdAs("goal-dialog", HTMLDialogElement)];
const [chatName, question, complaint] = [
  byIdAs("goal-chat", HTMLInputElement),
  byId("goal-question"),
  byId("goal-error"),
];
const [sendGoal, sendOther] = [createSender(), createSender()];
/** @type {File[]} */
const files = [];
const parts = { button: byId("goal-attach"), list: byId("goal-attached"), textBox: form, complaint };
const attachments = createAttachments(parts, files);
/** @type {{ prefix: string, input: HTMLInputElement }[]} */
let fields = [];
/** The chat that the form was last opened for, or "" for a new chat. */
let openedFor = "";
/**
 * The last goal that was sent, until the gateway has confirmed it.
 * @type {string | undefined}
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
  fill(complaint);
  fill(question);
  dialog.showModal();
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

/** @param {string} [replaces] The id of the goal that the user has agreed to replace. */
async function start(replaces) {
  if (fields.length === 0) throw new Error("The gateway has not sent this form yet.");
  const chat = chosenChat();
  const lines = fields.flatMap(({ prefix, input }) => (input.value.trim() ? [prefix + input.value.trim()] : []));
  const text = ["/goal", ...lines].join("\n");
  const existing = await read.chat(chat).catch((error) => (hasStatus(error, 404) ? undefined : Promise.reject(error)));
  // After an outage, the chat's existing goal may be the goal that this form has just sent.
  if (unconfirmed !== chat + text && !(await prepareChat(chat, existing, replaces))) return;
  unconfirmed = chat + text;
  await sendGoal(chat, text, files).catch((error) => {
    if (hasStatus(error, 400, 404, 409, 413)) unconfirmed = undefined;
    throw error;
  });
  unconfirmed = undefined;
  form.reset();
  showAddress();
  attachments.remove([...files]);
  dialog.close();
  location.hash = linkTo({ chat, tab: "turns" });
}

/**
 * Moves the chat to the goal's folder. Resolves to false if the user must first agree to replace another goal.
 * @type {(chat: string, existing: ChatDetails | undefined, replaces?: string) => Promise<boolean>}
 */
async function prepareChat(chat, existing, replaces) {
  const goal = existing?.goal;
  const command = moveFor(existing);
  if (goal?.status === "active" || goal?.status === "waiting")
    throw new Error("A goal is running in that chat. Stop it first, or give this one a chat of its own.");
  // A user who pressed New goal below a receipt already knows about the complete goal.
  const isExpected = goal?.status === "complete" && chat === openedFor;
  if (existing && goal && !isExpected && goal.id !== replaces) {
    ask(existing, command !== undefined);
    return false;
  }
  if (command && goal && goal.status !== "complete") await sendOther(chat, "/goal clear");
  if (command) await move(chat, command, sendOther);
  return true;
}

/** @type {(chat: ChatDetails, moves: boolean) => void} */
function ask({ id, goal, queued }, moves) {
  const onclick = () => form.reportValidity() && attempt(replace, complaint, () => start(goal?.id));
  const replace = guarded(element("button", { type: "button", onclick }, "Replace it"));
  const status = goal?.status === "budget_limited" ? "out of budget" : goal?.status;
  const dropped = moves && queued.length > 0 ? ` That also drops ${count(queued.length, "queued goal")}.` : "";
  const fate = `If you replace it, it can still be reviewed, but not resumed.${dropped} To keep it, name another chat.`;
  fill(
    question,
    element("p", {}, `${id} already has a goal, which is ${status}:`),
    element("p.objective", {}, goal?.objective),
    element("p.muted", {}, fate),
    element("div.row", {}, replace),
  );
  focus(question);
  question.scrollIntoView({ block: "nearest" });
}

form.onsubmit = (event) => {
  event.preventDefault();
  void attempt(byId("goal-start"), complaint, start);
};
chatName.oninput = () => fill(question);
chatName.onchange = () => offerPlaces(chosenChat());
byId("goal-cancel").onclick = () => dialog.close();
