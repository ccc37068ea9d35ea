import { element, fill } from "../lib/dom.js";

/** The gateway's own limits, checked here to avoid uploading a file that would be refused. */
const MAX_FILES = 10;
const MAX_MEGABYTES = 20;

/**
 * Lets the user pick files, or paste them into the text box. They are kept in `files`.
 * @param {Record<"button" | "list" | "textBox" | "complaint", HTMLElement>} parts
 * @param {File[]} files
 */
export function createAttachments({ button, list, textBox, complaint }, files) {
  const picker = Object.assign(document.createElement("input"), { type: "file", multiple: true, hidden: true });
  button.after(picker);

  /** @param {FileList | null | undefined} picked */
  function add(picked) {
    const refusals = [...(picked ?? [])].map((file) => {
      if (file.size === 0) return `${file.name} is empty.`;
      if (file.size > MAX_MEGABYTES * 1024 * 1024) return `${file.name} is over ${MAX_MEGABYTES} MB.`;
      if (files.length === MAX_FILES) return `${file.name} is left out, as a message takes ${MAX_FILES} files.`;
      files.push(file);
      return "";
    });
    fill(complaint, refusals.join(" ").trim());
    show();
    list.scrollTop = list.scrollHeight;
  }

  /** @param {File[]} gone */
  function remove(gone) {
    files.splice(0, files.length, ...files.filter((file) => !gone.includes(file)));
    if (list.contains(document.activeElement)) button.focus();
    show();
  }

  /** @param {File[]} others */
  function replace(others) {
    files.splice(0, files.length, ...others);
    show();
  }

  function show() {
    const chips = files.map((file) => {
      const properties = { type: "button", ariaLabel: `Remove ${file.name}`, onclick: () => remove([file]) };
      return element("button.chip", properties, `${file.name} ✕`);
    });
    fill(list, chips);
  }

  button.onclick = () => picker.click();
  picker.onchange = () => {
    add(picker.files);
    picker.value = "";
  };
  textBox.onpaste = ({ clipboardData }) => {
    // A spreadsheet copies a picture of its cells along with their text.
    if (clipboardData?.files.length && !clipboardData.getData("text/plain")) add(clipboardData.files);
  };
  show();
  return { remove, replace };
}
