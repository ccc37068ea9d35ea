import { element } from "../lib/dom.js";
import { linkTo } from "../lib/place.js";

/** Matches the name of a chat that a task has opened on the dashboard. */
const TASK = /^web:task-[\w-]+$/;

/**
 * Turns each task's name in a rendered message into a link to that task. Returns the message.
 * @param {HTMLElement} message
 */
export function linkTasks(message) {
  for (const name of message.querySelectorAll("code:not(a code)")) {
    const chat = name.textContent ?? "";
    if (TASK.test(chat)) name.replaceWith(element("a.link", { href: linkTo({ chat }) }, name.cloneNode(true)));
  }
  return message;
}
