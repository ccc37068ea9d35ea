import { decodeText } from "../util/decode.ts";
import { SETTING_NAMES } from "./table.ts";

/** Matches `export NAME=value`. */
const ASSIGNMENT = /^(?:export\s+|set\s+|\$env:)?([a-z_][\w.-]*)\s*(?:=|:(?=\s|$))(.*)$/i;
/** Matches `"a value" # comment`. */
const QUOTED = /^(?:"((?:\\.|[^"\\])*)"|'([^']*)'|`([^`]*)`|[“„]([^“”]*)[“”]|‘([^’]*)’)[\s,;]*(?:#.*)?$/;
/** Matches `${OTHER_NAME}`. */
const VARIABLE = /\$\{(?!HOME\})\w+[^}]*\}|^\$(?:\(|(?!HOME\b)[A-Z_]+(?:\/|$))/;
/** Matches invisible characters such as U+FEFF, which copying from a web page or joining two files leaves behind. */
const INVISIBLE = /[\u200b-\u200f\u2060\ufeff]/g;

export interface SettingsFile {
  /** Empty values are left out. */
  values: Record<string, string>;
  /** Problems name lines by number and never quote them, since a line may hold a secret. */
  problems: string[];
}

/** Reads `NAME=value` lines. Node's own parser keeps a byte-order mark and glues a malformed line to the next. */
export function parseSettingsFile(bytes: Buffer): SettingsFile {
  const values: Record<string, string> = {};
  const setOnLine = new Map<string, number>();
  const problems: string[] = [];
  for (const [index, text] of decodeText(bytes).replace(INVISIBLE, "").split("\n").entries()) {
    const line = text.trim();
    if (line === "" || line.startsWith("#")) continue;
    const complain = (fault: string): void => void problems.push(`Line ${index + 1} ${fault}`);
    const [, spelling, rest = ""] = ASSIGNMENT.exec(line) ?? [];
    const name = spelling?.toUpperCase();
    const value = readValue(rest);
    if (name === undefined) {
      complain("is not NAME=value. Correct it, or put # in front to make it a comment.");
    } else if (value === undefined) {
      complain("is ambiguous. Give each setting its own line, with one pair of quotes or none around the value.");
    } else if (SETTING_NAMES.includes(name) && VARIABLE.test(value) && !rest.trim().startsWith("'")) {
      complain("uses a variable, and none but $HOME is filled in. Write the value itself, or put it in single quotes.");
    } else if (value !== "" && setOnLine.has(name) && values[name] !== value) {
      complain(`gives ${name} another value than line ${setOnLine.get(name)}. Remove one of them.`);
    } else if (value !== "") {
      values[name] = value;
      setOnLine.set(name, index + 1);
    }
  }
  return { values, problems };
}

/** The file's text with `values` replacing or adding to its settings. Every other line is unchanged. */
export function withValues(bytes: Buffer, values: Record<string, string>): string {
  const unwritten = new Map(Object.entries(values));
  const lineFor = (name: string): string[] => {
    const value = unwritten.get(name);
    if (value === undefined) return [];
    unwritten.delete(name);
    return [`${name}=${/^[\w:/.@+-]*$/.test(value) ? value : `"${value.replace(/["\\]/g, "\\$&")}"`}`];
  };
  const text = decodeText(bytes).trimEnd();
  const lines = (text ? text.split("\n") : []).flatMap((line) => {
    const name = ASSIGNMENT.exec(line.replace(INVISIBLE, "").trim())?.[1]?.toUpperCase();
    return name && name in values ? lineFor(name) : [line];
  });
  return [...lines, ...[...unwritten.keys()].flatMap(lineFor), ""].join("\n");
}

/** Returns undefined when the text is ambiguous. */
function readValue(text: string): string | undefined {
  const quoted = QUOTED.exec(text.trim());
  if (quoted) return (quoted[1]?.replace(/\\(["\\])/g, "$1") ?? quoted.slice(2).join("")).trim();
  const bare = text.replace(/\s#.*/, "").trim();
  return /^["'`“„‘=]|["”]$|\s[A-Z_]+=/.test(bare) ? undefined : bare;
}
