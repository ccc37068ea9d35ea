const KEY = "goalpost-token";

/**
 * Copying from a chat or a document adds invisible characters, which an HTTP header cannot carry.
 * @param {string} text
 */
const cleaned = (text) => text.replace(/[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu, "").trim();

/** @param {string} text */
const fitsHeader = (text) => /^[ -ÿ]+$/.test(text);

export const token = {
  get() {
    const stored = cleaned(localStorage.getItem(KEY) ?? "");
    return fitsHeader(stored) ? stored : undefined;
  },
  /**
   * Stores the token. Returns an error message if the text cannot be a token.
   * @param {string} pasted
   */
  set(pasted) {
    const value = cleaned(pasted);
    localStorage.setItem(KEY, value);
    if (fitsHeader(value)) return undefined;
    const stray = [...value].find((character) => !fitsHeader(character));
    return stray
      ? `That holds “${stray}”, which no token does. Copy it again.`
      : "That is empty. Copy the token again.";
  },
  forget: () => localStorage.removeItem(KEY),
};
