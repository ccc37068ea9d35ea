import { chatPath, hasStatus, request } from "./api.js";
import { connection } from "./connection.js";

/** @import { MessageEvent } from "../../src/adapters/web/message-view.ts" */
/** @typedef {MessageEvent & { at: number }} ChatMessage */

const RECONNECT_MS = 1000;
/** Three missed heartbeats: a phone that changes network is not told that its connection is dead. */
const SILENCE_MS = 45_000;

/**
 * Calls `onEvents` for each batch of the chat's events, stored and then live, with the messages in that batch.
 * EventSource cannot send the token, so this uses `fetch`.
 * @param {string} chat
 * @param {AbortSignal} signal
 * @param {(messages: ChatMessage[]) => void} onEvents
 */
export async function follow(chat, signal, onEvents) {
  let lastId = "0";
  let isRefused = false;
  for (; !signal.aborted && !isRefused; await pause()) {
    // A browser has only six connections to one host, so tabs in the background must not hold them.
    if (document.hidden) continue;
    const attempt = new AbortController();
    const giveUp = () => attempt.abort();
    let silence = setTimeout(giveUp, SILENCE_MS);
    signal.addEventListener("abort", giveUp, { signal: attempt.signal });
    document.addEventListener("visibilitychange", giveUp, { signal: attempt.signal });
    // The stream may not have outlived an outage.
    connection.addEventListener("back", giveUp, { signal: attempt.signal });
    try {
      const options = { signal: attempt.signal, headers: { "last-event-id": lastId } };
      const { body } = await request(`${chatPath(chat)}/events`, options);
      const reader = (body ?? new ReadableStream()).pipeThrough(new TextDecoderStream()).getReader();
      let unread = "";
      for (let chunk = await reader.read(); !chunk.done && !signal.aborted; chunk = await reader.read()) {
        clearTimeout(silence);
        silence = setTimeout(giveUp, SILENCE_MS);
        const frames = (unread + chunk.value).split("\n\n");
        unread = frames.pop() ?? "";
        const events = frames.flatMap(eventIn);
        lastId = events.at(-1)?.id ?? lastId;
        const messages = events.filter(({ type }) => type === "message").map(({ data }) => JSON.parse(data));
        if (events.length > 0) onEvents(messages);
      }
    } catch (error) {
      // The list's poll reports outages, so no error is shown here.
      isRefused = hasStatus(error, 400, 401, 404);
    }
    giveUp();
    clearTimeout(silence);
  }
}

const pause = () => new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));

/** @param {string} frame */
function eventIn(frame) {
  const [, id, type, data] = /^id: (\d+)\nevent: (\S+)\ndata: (.+)$/s.exec(frame) ?? [];
  return id && type && data ? [{ id, type, data }] : [];
}
