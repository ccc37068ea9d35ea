import type { Reader } from "./readers.ts";

/** As the providers' SDKs read them. A settings file cannot easily hold a line break, so `\n` stands for one too. */
const LINE_BREAK = /\r?\n|\\n/;
const HEADER = /^([\w!#$%&'*+.^`|~-]+) *: *([ -~]+)$/;
/** These describe the connection or the body, and fetch fails on them or sets them itself. */
const RESERVED = /^(host|connection|content-length|transfer-encoding|keep-alive|upgrade|expect)$/;
/** Matches `x-portkey-api-key`, but neither `x-portkey-provider` nor `x-author`. */
const SECRET_NAME = /secret|passw|credential|(key|token|auth|authorization|cookie|pass|signature|jwt)s?(-id|-?\d+)?$/;
/** Its values, such as `context-1m-2025-08-07`, only look like secrets. */
const FEATURE_NAME = /-(beta|version)$/;
/** Matches a long word with a digit, but no address. */
const SECRET_VALUE = /^(?=.*\d)[\w+/=.~-]{20,}$/;

/** The names are in lower case. */
export const headers: Reader<Record<string, string>> = {
  expected: "headers such as X-Team: shop, with \\n between them, and none that describes the connection, such as Host",
  read(text) {
    const found: Record<string, string> = {};
    for (const line of text.split(LINE_BREAK).filter((each) => each.trim())) {
      const [, name, value] = HEADER.exec(line.trim()) ?? [];
      if (!name || !value || RESERVED.test(name.toLowerCase())) return undefined;
      found[name.toLowerCase()] = value;
    }
    return found;
  },
};

/** A harmless value, such as a team's name, is left out: masking it would blank that word in every chat. */
export function secretsInHeaders(given: Record<string, string> = {}): string[] {
  return Object.entries(given).flatMap(([name, value]) => {
    const bare = value.replace(/^(bearer|basic|token) +/i, "");
    return SECRET_NAME.test(name) || (SECRET_VALUE.test(bare) && !FEATURE_NAME.test(name)) ? bare : [];
  });
}
