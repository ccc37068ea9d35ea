import { ApiError, chatPath, hasStatus, isOutage, request, send, upload } from "./api.js";

/** @import { CommandState, Place, Progress } from "../../src/adapters/adapter.ts" */

/**
 * What the gateway checks before it runs a command. `goal` is the id of the goal that the user saw, or null for none.
 * @typedef {{ goal: string | null, place?: Place }} Conditions
 */

const POLL_MS = 500;
const POLL_TIMEOUT_MS = 10_000;
/** Longer than the gateway lets a clone take. */
const FOLLOW_MS = 30 * 60_000;
const NOT_ENDED = "The gateway has yet to carry that out. Try again to go on waiting; it will not run twice.";

/**
 * Sends text and files so that they run only once. After an outage it is unknown whether a message arrived, so the same
 * message is resent under the same id, and the gateway drops the duplicate.
 */
export function createSender() {
  const outgoing = createOutgoing();

  /** @type {(chat: string, text: string, attached?: File[]) => ReturnType<typeof send>} */
  return (chat, text, attached = []) =>
    outgoing.confirm(async () => send(chat, outgoing.identify(chat, { text, files: await outgoing.upload(attached) })));
}

/** Sends a form's command, also only once, and follows it until the gateway has carried it out or refused it. */
export function createCommandSender() {
  const outgoing = createOutgoing();

  /**
   * Resolves only if the command has run.
   * @param {string} chat
   * @param {Conditions & { text: string, attached: File[] }} command
   * @param {{ signal: AbortSignal, report: (progress: Progress) => void }} watcher
   */
  const run = (chat, { attached, ...command }, { signal, report }) =>
    outgoing.confirm(async () => {
      const files = await outgoing.upload(attached, (file) => {
        signal.throwIfAborted();
        report({ text: `Uploading ${file.name}` });
      });
      signal.throwIfAborted();
      const earlier = outgoing.peek();
      const message = outgoing.identify(chat, { ...command, files });
      // The form was edited after an outage, and its earlier command may still be under way.
      if (earlier && earlier.id !== message.id) poll(() => askToCancel(earlier)).catch(() => {});
      const over = new AbortController();
      const followed = follow(chat, message.id, AbortSignal.any([signal, over.signal]), report);
      followed.catch(() => {});
      try {
        // A long clone outlasts its request, and the answer to a duplicate does not tell how the first try ended.
        const answer = await send(chat, message);
        const { outcome, replies } = answer.outcome === "done" ? answer : await followed;
        if (outcome !== "done") throw new Error(replies.join("\n") || "That was cancelled.");
      } finally {
        over.abort();
      }
    }, signal);

  /**
   * Takes back the command that is under way. Resolves to its chat if it has run all the same.
   * @param {() => void} onDelay Called once, if the gateway cannot be told at the first try.
   */
  async function cancel(onDelay) {
    const sent = outgoing.abandon();
    if (!sent) return undefined;
    const tell = () => askToCancel(sent);
    await tell().catch((error) => {
      if (!isOutage(error)) throw error;
      onDelay();
      return poll(tell);
    });
    return (await follow(sent.chat, sent.id)).outcome === "done" ? sent.chat : undefined;
  }
  return { run, cancel };
}

/** The uploads and the id of a message that the gateway has not confirmed. */
function createOutgoing() {
  /** @type {{ chat: string, content: string, id: string } | undefined} */
  let unconfirmed;
  /** @type {WeakMap<File, string>} */
  let uploaded = new WeakMap();

  return {
    /** @type {(attached: File[], onFile?: (file: File) => void) => Promise<{ id: string, name: string }[]>} */
    async upload(attached, onFile) {
      const files = [];
      for (const file of attached) {
        onFile?.(file);
        const id = uploaded.get(file) ?? (await upload(file)).id;
        uploaded.set(file, id);
        files.push({ id, name: file.name });
      }
      return files;
    },
    /** @type {<Content extends object>(chat: string, message: Content) => Content & { id: string }} */
    identify(chat, message) {
      const content = JSON.stringify([chat, message]);
      if (unconfirmed?.content !== content) unconfirmed = { chat, content, id: newId() };
      return { ...message, id: unconfirmed.id };
    },
    /** @type {<Result>(deliver: () => Promise<Result>, signal?: AbortSignal) => Promise<Result>} */
    async confirm(deliver, signal) {
      try {
        const result = await deliver();
        if (!signal?.aborted) unconfirmed = undefined;
        return result;
      } catch (error) {
        // After a cancellation, the unconfirmed message may be a newer one.
        if (!isOutage(error) && !signal?.aborted) [unconfirmed, uploaded] = [undefined, new WeakMap()];
        throw error;
      }
    },
    peek: () => unconfirmed,
    abandon() {
      const sent = unconfirmed;
      unconfirmed = undefined;
      return sent;
    },
  };
}

/** @type {(chat: string, id: string) => string} */
const pathOf = (chat, id) => `${chatPath(chat)}/messages/${id}`;

/** @param {{ chat: string, id: string }} sent */
const askToCancel = ({ chat, id }) =>
  request(pathOf(chat, id), { method: "DELETE", signal: AbortSignal.timeout(POLL_TIMEOUT_MS) });

/** @type {(chat: string, id: string, signal?: AbortSignal, report?: (progress: Progress) => void) => Promise<CommandState>} */
function follow(chat, id, signal, report) {
  return poll(async () => {
    /** @type {CommandState | undefined} */
    const state = await request(pathOf(chat, id), { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) }).then(
      (response) => response.json().catch(() => undefined),
      // The command may be on its way, or be kept for a machine that is away.
      (error) => (hasStatus(error, 404) ? undefined : Promise.reject(error)),
    );
    if (state?.progress && !signal?.aborted) report?.(state.progress);
    return state?.outcome === "queued" ? undefined : state;
  }, signal);
}

/**
 * Asks until there is an answer, through any outage.
 * @type {<Answer>(ask: () => Promise<Answer | undefined>, signal?: AbortSignal) => Promise<Answer>}
 */
async function poll(ask, signal) {
  for (const end = performance.now() + FOLLOW_MS; performance.now() < end; ) {
    signal?.throwIfAborted();
    const answer = await ask().catch((error) => (isOutage(error) ? undefined : Promise.reject(error)));
    if (answer) return answer;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  throw new ApiError(NOT_ENDED);
}

/** `crypto.randomUUID` is missing over plain HTTP. */
function newId() {
  return crypto.getRandomValues(new Uint32Array(3)).join("-");
}
