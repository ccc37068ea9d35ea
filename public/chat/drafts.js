import { createSender } from "../lib/sender.js";

const PREFIX = "goalpost-draft:";
/** The drafts of this many chats outlive the page. The one that was edited longest ago goes first. */
const STORED_DRAFTS = 50;

/**
 * A chat's unsent reply.
 * @typedef {object} Draft
 * @property {string} text
 * @property {File[]} files
 * @property {string[]} lostFiles The names of the files that were attached before a reload, which cannot keep them.
 * @property {{ text: string, after: number }} [unconfirmed] What was sent without an answer, and the earliest time
 * that it can have in the chat.
 * @property {ReturnType<typeof createSender>} send
 * @property {() => void} [onSent] Tells the reply box that now shows this draft.
 */

/** @type {Map<string, Draft>} */
const drafts = new Map();

/** @param {string} chat */
export function draftOf(chat) {
  const draft = drafts.get(chat) ?? { ...read(PREFIX + chat), files: [], send: createSender() };
  drafts.set(chat, draft);
  return draft;
}

/** @type {(chat: string, draft: Draft) => void} */
export function storeDraft(chat, draft) {
  // An answer may come after the user has signed out.
  if (drafts.get(chat) !== draft) return;
  const { text, files, unconfirmed } = draft;
  if (!text && files.length === 0) return localStorage.removeItem(PREFIX + chat);
  if (localStorage.getItem(PREFIX + chat) === null) makeRoom();
  const stored = { text, unconfirmed, files: files.map(({ name }) => name), editedAt: Date.now() };
  try {
    localStorage.setItem(PREFIX + chat, JSON.stringify(stored));
  } catch {
    // The browser's store is full. The page still has the text, and an older version must not come back in its place.
    localStorage.removeItem(PREFIX + chat);
  }
}

export function removeDrafts() {
  for (const key of storedKeys()) localStorage.removeItem(key);
  closeDrafts();
}

/** Forgets this tab's drafts, and leaves the stored ones. */
export const closeDrafts = () => drafts.clear();

const storedKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));

function makeRoom() {
  const newestFirst = storedKeys()
    .map((key) => ({ key, ...read(key) }))
    .sort((one, other) => other.editedAt - one.editedAt);
  for (const { key } of newestFirst.slice(STORED_DRAFTS - 1)) localStorage.removeItem(key);
}

/**
 * A missing or damaged entry reads as an empty draft.
 * @param {string} key
 * @returns {Pick<Draft, "text" | "lostFiles" | "unconfirmed"> & { editedAt: number }}
 */
function read(key) {
  try {
    const { text, files, unconfirmed: sent, editedAt } = JSON.parse(localStorage.getItem(key) ?? "");
    const unconfirmed = sent && { text: String(sent.text), after: Number(sent.after) };
    return { text: String(text), lostFiles: files.map(String), unconfirmed, editedAt: Number(editedAt) };
  } catch {
    return { text: "", lostFiles: [], editedAt: 0 };
  }
}
