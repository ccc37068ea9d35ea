import { read } from "../lib/api.js";
import { attempt, loadInto } from "../lib/attempts.js";
import { element, whenNear } from "../lib/dom.js";
import { revealed } from "../lib/format.js";

/**
 * A blob URL has this page's origin, so no blob may get a type that a browser opens as a page. That rules out SVG.
 * @type {Record<string, string>}
 */
const IMAGE_TYPES = { png: "image/png", jpg: "image/jpeg", jpeg: "image/jpeg", gif: "image/gif", webp: "image/webp" };
const BYTES = "application/octet-stream";

/**
 * The files that the agent sent. Fetching them needs the token, so they are shown or saved from memory.
 * @param {string} chat
 */
export function createFiles(chat) {
  /** @type {string[]} */
  const addresses = [];

  /** @type {(id: string, type: string) => Promise<string>} */
  async function addressOf(id, type) {
    const address = URL.createObjectURL(new Blob([await read.file(chat, id)], { type }));
    addresses.push(address);
    return address;
  }

  /**
   * The image is fetched when it comes into view.
   * @type {(name: string, id: string, type: string) => HTMLElement}
   */
  function imageOf(name, id, type) {
    const frame = element("div.picture");
    const onerror = () => frame.remove();
    const load = async () => element("img", { src: await addressOf(id, type), alt: name, onerror });
    whenNear(frame, () => loadInto(frame, load));
    return frame;
  }

  return {
    /** @type {(name: string, id: string | undefined) => HTMLElement} */
    viewOf(name, id) {
      // An older version kept only the name.
      if (!id) return element("p.muted", {}, `File: ${name}`);
      const type = IMAGE_TYPES[/\.(png|jpe?g|gif|webp)$/.exec(name.toLowerCase())?.[1] ?? ""];
      const complaint = element("div.error", { role: "alert" });
      const save = async () => element("a", { href: await addressOf(id, BYTES), download: name }).click();
      const button = element("button.download", { type: "button" }, `Download ${revealed(name)}`);
      button.onclick = () => attempt(button, complaint, save);
      return element("div.stack", {}, type && imageOf(name, id, type), button, complaint);
    },
    release() {
      for (const address of addresses) URL.revokeObjectURL(address);
    },
  };
}
