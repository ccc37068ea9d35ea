import { token } from "./token.js";

/** @import { Answers, Filter } from "../../src/adapters/web/view.ts" */
/** @import { DiffPart, DiffRange } from "../../src/adapters/web/work-view.ts" */
/** @typedef {{ text: string, files?: { id: string, name: string }[], id?: string } | { button: string }} Message */

/** The gateway answers a command within 20 seconds. A file may take long on a phone. */
const TIMEOUT_MS = { poll: 10_000, usual: 30_000, file: 180_000 };

export class ApiError extends Error {
  /** 0 when no answer came. */
  status = 0;
}

/**
 * Whether the same request may succeed later. The failed request may even have arrived.
 * @param {unknown} error
 */
export const isOutage = (error) => error instanceof ApiError && (error.status === 0 || error.status >= 500);

/** @type {(error: unknown, ...statuses: number[]) => boolean} */
export const hasStatus = (error, ...statuses) => error instanceof ApiError && statuses.includes(error.status);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} chat */
export const chatPath = (chat) => `sessions/${encodeURIComponent(chat)}`;

/** @type {(chat: string, goal: string) => string} */
const goalPath = (chat, goal) => `${chatPath(chat)}/goals/${encodeURIComponent(goal)}`;

/** @param {Record<string, string | number | boolean | null | undefined>} fields */
const query = (fields) =>
  new URLSearchParams(Object.entries(fields).flatMap(([name, value]) => (value == null ? [] : [[name, `${value}`]])));

/** @returns {never} */
function unreachable() {
  throw new ApiError("The gateway cannot be reached.");
}

/**
 * Rejects with an `ApiError` that has the server's message and `status`.
 * @param {string} path
 * @param {RequestInit} options
 */
export async function request(path, { headers, ...options }) {
  const authorized = { ...options, headers: { ...headers, authorization: `Bearer ${token.get()}` } };
  const response = await fetch(`api/${path}`, authorized).catch(unreachable);
  if (response.ok) return response;
  const { error = `The gateway answered ${response.status}.` } = await response.json().catch(() => ({}));
  throw Object.assign(new ApiError(error), { status: response.status });
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function json(path, timeoutMs = TIMEOUT_MS.usual, options = {}) {
  return (await request(path, { ...options, signal: AbortSignal.timeout(timeoutMs) })).json().catch(unreachable);
}

/** @param {DiffPart} part */
const timeFor = ({ whole }) => (whole ? TIMEOUT_MS.file : TIMEOUT_MS.usual);

export const read = {
  /** @type {() => Promise<Answers["commands"]>} */
  commands: () => json("commands", TIMEOUT_MS.poll),
  /** @type {(page: { filter: Filter, offset: number, limit: number, by?: "entry" }) => Promise<Answers["chats"]>} */
  chats: (page) => json(`chats?${query(page)}`, TIMEOUT_MS.poll),
  /** @type {(chat: string, buttons?: string[]) => Promise<Answers["chat"]>} */
  chat: (chat, buttons = []) =>
    json(`${chatPath(chat)}?${new URLSearchParams(buttons.map((data) => ["button", data]))}`, TIMEOUT_MS.poll),
  /** @type {(chat: string) => Promise<Answers["folders"]>} */
  folders: (chat) => json(`${chatPath(chat)}/folders`),
  /** @type {(chat: string, page: { goal: string, limit: number, before?: number }) => Promise<Answers["trace"]>} */
  trace: (chat, page) => json(`${chatPath(chat)}/trace?${query(page)}`, TIMEOUT_MS.poll),
  /** @type {(chat: string, sequence: number) => Promise<Answers["changes"]>} */
  turnChanges: (chat, sequence) => json(`${chatPath(chat)}/trace/${sequence}/changes`),
  /** @type {(chat: string, sequence: number, part: DiffPart) => Promise<Answers["diff"]>} */
  turnDiff: (chat, sequence, part) => json(`${chatPath(chat)}/trace/${sequence}/diff?${query(part)}`, timeFor(part)),
  /** @type {(chat: string, goal: string) => Promise<Answers["review"]>} */
  review: (chat, goal) => json(goalPath(chat, goal), TIMEOUT_MS.poll),
  /** @type {(chat: string, goal: string) => Promise<Answers["changes"]>} */
  changes: (chat, goal) => json(`${goalPath(chat, goal)}/changes`),
  /** @type {(chat: string, goal: string, range: DiffRange) => Promise<Answers["diff"]>} */
  diff: (chat, goal, range) => json(`${goalPath(chat, goal)}/diff?${query(range)}`, timeFor(range)),
  /** @type {(chat: string, id: string) => Promise<ArrayBuffer>} */
  async file(chat, id) {
    const signal = AbortSignal.timeout(TIMEOUT_MS.file);
    const response = await request(`${chatPath(chat)}/files/${encodeURIComponent(id)}`, { signal });
    return response.arrayBuffer().catch(unreachable);
  },
};

/** @type {(chat: string, message: Message) => Promise<Answers["sent"]>} */
export function send(chat, message) {
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(message) };
  return json(`${chatPath(chat)}/messages`, TIMEOUT_MS.usual, options);
}

/** @type {(file: File) => Promise<Answers["upload"]>} */
export const upload = (file) => json("uploads", TIMEOUT_MS.file, { method: "POST", body: file });
