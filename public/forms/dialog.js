import { hasStatus, messageOf } from "../lib/api.js";
import { attempt } from "../lib/attempts.js";
import { byId, byIdAs, element, fill } from "../lib/dom.js";
import { createCommandSender } from "../lib/sender.js";

/** @import { Progress } from "../../src/adapters/adapter.ts" */
/** @typedef {ReturnType<typeof createCommandSender>["run"]} Run */
/** @typedef {(chat: string, command: Parameters<Run>[1]) => Promise<void>} Send */

const SHORT_VIEW_PX = 480;
const DELAYED = "Cancel has not reached the gateway yet. Keep this page open, and it is sent as soon as it can be.";
const UNCONFIRMED = "The gateway has not confirmed your Cancel. Look at the chat to see whether its goal runs.";

/**
 * A dialog whose form sends one command. Its fields scroll, and all that follows them stays in view. Closing it, by any
 * means, takes back a command that is under way and keeps what was typed.
 * @param {"goal" | "revision"} name The start of its parts' ids.
 * @param {(chat: string) => Node} describeLateCancel For a command that had run before it could be taken back.
 */
export function createDialog(name, describeLateCancel) {
  const [dialog, form] = [byIdAs(`${name}-dialog`, HTMLDialogElement), byIdAs(`${name}-form`, HTMLFormElement)];
  const [attached, complaint] = [byId(`${name}-attached`), byId(`${name}-error`)];
  const parts = [...form.children];
  const fields = element("div.fields.stack", {}, parts.slice(0, parts.indexOf(attached)));
  const status = element("div.stack.progress", { id: `${name}-progress`, role: "status" });
  form.prepend(fields);
  complaint.before(status);
  attached.classList.add("attached");
  const sender = createCommandSender();
  let opening = new AbortController();

  /** @param {Progress} [progress] */
  function show(progress) {
    // The command is made of the fields as they were, so an edit meanwhile would be lost.
    fields.inert = attached.inert = byId(`${name}-attach`).inert = progress !== undefined;
    if (!progress) return fill(status);
    const { text, percent } = progress;
    const bar = percent !== undefined && element("progress", { max: 100, value: percent, ariaLabel: text });
    fill(status, element("p.muted.one-line", {}, `${text}…`, bar && ` ${percent}%`), bar);
  }

  /**
   * Runs `act` as the action of `button`. Resolves to false if it has failed or was cancelled.
   * @type {(button: HTMLElement, act: (send: Send, signal: AbortSignal) => Promise<unknown>) => Promise<boolean>}
   */
  async function submit(button, act) {
    const { signal } = opening;
    /** @param {Progress} [progress] */
    const report = (progress) => void (signal.aborted || show(progress));
    /** @type {Send} */
    const send = async (chat, command) => {
      button.focus();
      report({ text: "Waiting for the gateway" });
      await sender.run(chat, command, { signal, report }).finally(report);
    };
    const closed = new Promise((resolve) => signal.addEventListener("abort", resolve));
    return (await attempt(button, complaint, () => Promise.race([closed, act(send, signal)]))) && !signal.aborted;
  }

  function close() {
    dialog.close();
    if (opening.signal.aborted) return;
    opening.abort();
    show();
    void takeBack();
  }

  /** A closed dialog looks like a cancelled command, so it opens again if that is not so. */
  async function takeBack() {
    /** @param {Node | string} words */
    const warn = (words) => {
      if (!dialog.open) open();
      fill(complaint, words);
    };
    const delay = element("p", {}, DELAYED);
    try {
      const chat = await sender.cancel(() => warn(delay));
      delay.replaceWith(element("p.muted", {}, "It is cancelled."));
      if (chat) warn(describeLateCancel(chat));
    } catch (error) {
      warn(hasStatus(error, 0) ? UNCONFIRMED : `${UNCONFIRMED} ${messageOf(error)}`);
    }
  }

  function open() {
    opening = new AbortController();
    fill(complaint);
    fitToView();
    dialog.showModal();
  }

  /** A phone's keyboard covers the page without resizing it. Only the visual viewport tells what is left. */
  function fitToView() {
    const isZoomed = (visualViewport?.scale ?? 1) > 1.01;
    const { height = innerHeight, offsetTop = 0 } = (isZoomed ? undefined : visualViewport) ?? {};
    dialog.style.setProperty("--view-top", `${offsetTop}px`);
    dialog.style.setProperty("--view-height", `${height}px`);
    dialog.classList.toggle("is-short", height < SHORT_VIEW_PX);
  }

  for (const type of ["resize", "scroll"]) visualViewport?.addEventListener(type, fitToView);
  // The keyboard and an error both take room from the fields, and must not hide the one that is being typed in.
  new ResizeObserver(() => fields.querySelector(":focus")?.scrollIntoView({ block: "nearest" })).observe(fields);
  byId(`${name}-cancel`).onclick = close;
  // A file picker that is dismissed sends this event too.
  dialog.oncancel = ({ target }) => void (target === dialog && close());
  return { form, complaint, open, close, submit };
}
