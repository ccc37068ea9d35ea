import { isOutage, send, upload } from "./api.js";

/**
 * Sends text and files so that they run only once. After an outage it is unknown whether a message arrived, so the same
 * message is resent under the same id, and the gateway drops the duplicate.
 */
export function createSender() {
  /** @type {{ content: string, id: string } | undefined} */
  let unconfirmed;
  /** @type {WeakMap<File, string>} */
  let uploaded = new WeakMap();

  /** @type {(chat: string, text: string, attached?: File[]) => ReturnType<typeof send>} */
  return async (chat, text, attached = []) => {
    try {
      const files = [];
      for (const file of attached) {
        const id = uploaded.get(file) ?? (await upload(file)).id;
        uploaded.set(file, id);
        files.push({ id, name: file.name });
      }
      const content = JSON.stringify([chat, text, files]);
      if (unconfirmed?.content !== content) unconfirmed = { content, id: newId() };
      const answer = await send(chat, { text, files, id: unconfirmed.id });
      unconfirmed = undefined;
      return answer;
    } catch (error) {
      if (!isOutage(error)) [unconfirmed, uploaded] = [undefined, new WeakMap()];
      throw error;
    }
  };
}

/** `crypto.randomUUID` is missing over plain HTTP. */
function newId() {
  return crypto.getRandomValues(new Uint32Array(3)).join("-");
}
