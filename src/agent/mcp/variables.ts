import { homedir } from "node:os";
import { sep } from "node:path";
import { looksSecret } from "./secrets.ts";

/** Matches `~/`, `${NAME}` or `${kind:NAME}` with an optional `:-default`, and opencode's `{env:NAME}`. */
const PLACEHOLDER =
  /^~(?=\/)|\$\{(?:(env|input|config|command):(?!-))?([\w./-]+)(?::-([^}]*))?\}|\{(env|file):([^}]+)\}/g;
const PROJECT_FOLDER = /^(workspace(Folder|Root)\w*|CLAUDE_PROJECT_DIR)$/;

/** Fills in the placeholders of one entry, and remembers which of the values must be masked. */
export class Variables {
  readonly secrets: string[] = [];

  constructor(
    private readonly fromFile: Record<string, string>,
    /** The ids of the VS Code `inputs` that are marked as passwords. */
    private readonly passwords: readonly string[],
  ) {}

  /** Fills in every string in `fields`, but leaves `${NAME}` as written if the name is in `kept`. */
  fillIn<Fields>(fields: Fields, kept: readonly string[] = []): Fields {
    const replace = (written: string, ...groups: (string | undefined)[]): string => {
      const [kind = groups[3], name = groups[4], fallback] = groups;
      if (name === undefined) return homedir();
      return !kind && kept.includes(name) ? written : this.resolve(written, kind, name, fallback);
    };
    const revive = (_key: string, value: unknown): unknown =>
      typeof value === "string" ? value.replace(PLACEHOLDER, replace) : value;
    return JSON.parse(JSON.stringify(fields), revive);
  }

  private resolve(written: string, kind: string | undefined, name: string, fallback?: string): string {
    if (!kind && name === "userHome") return homedir();
    if (!kind && (name === "pathSeparator" || name === "/")) return sep;
    if (kind && kind !== "env" && kind !== "input") {
      throw new Error(`only an editor can fill in ${written}; write the value, or \${NAME} for a variable`);
    }
    if (!kind && !/^\w+$/.test(name)) return written;
    // There is no user to prompt for a VS Code input, so an input is read from a variable too.
    const variable = kind === "input" ? name.toUpperCase().replace(/\W/g, "_") : name;
    const value = process.env[variable] || this.fromFile[variable];
    if (value) {
      if (looksSecret(variable, value) || this.passwords.includes(name)) this.secrets.push(value);
      return value;
    }
    if (fallback !== undefined) return fallback;
    if (PROJECT_FOLDER.test(name)) throw new Error(`all projects share a server, so write a path for ${written}`);
    throw new Error(`${variable} is not set in the environment or the settings file`);
  }
}
