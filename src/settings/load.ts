import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { decodeText } from "../util/decode.ts";
import { codeOf, messageOf, Refusal } from "../util/errors.ts";
import { nearest } from "../util/text.ts";
import { parseSettingsFile, type SettingsFile } from "./file.ts";
import { PROXY_NAMES, processVariables } from "./process-variables.ts";
import { expandPath } from "./readers.ts";
import { defaultDataDir, passwordsIn, placeOf, resolveSettings } from "./resolve.ts";
import type { Settings } from "./settings.ts";
import { SETTING_NAMES } from "./table.ts";

const LARGEST_FILE_BYTES = 1_000_000;
const TYPO_EDITS = 3;
/** Goalpost sets these variables for the commands that it runs, and such a command may be Goalpost itself. */
const OWN_VARIABLES = ["GOALPOST_SCRATCHPAD", "GOALPOST_COMMAND"];
const FIRST_STEPS = `
Run \`goalpost init\` in a terminal to be asked for them.
To watch a goal run without any account or key, run \`npm run demo\` in a checkout.`;

export class SettingsError extends Refusal {
  constructor(
    /** Each problem names its fix, and never quotes a setting's value. */
    readonly problems: string[],
    readonly file?: string,
    /** Not even GOALPOST_MODEL is set, as before the first start. */
    readonly isBlank = false,
  ) {
    const lines = problems.map((problem) => `\n  - ${problem}`).join("");
    super(`Fix these settings${file ? ` in ${file} or the environment` : ""}:${lines}${isBlank ? FIRST_STEPS : ""}`);
  }
}

export interface LoadOptions {
  /** A settings file named on the command line. */
  config?: string;
  /** Whether `.env` in `cwd` may be read. In someone else's project, that file belongs to the project. */
  useCurrentFolder: boolean;
  environment: NodeJS.ProcessEnv;
  cwd: string;
  /** No agent will work, so no model is needed, and there is a judge only if one is named. */
  lacksWorker?: boolean;
}

/** Reads one settings file and the environment. The environment takes precedence. */
export function loadSettings(options: LoadOptions): { settings: Settings; warnings: string[] } {
  const { file, values, problems: lineProblems } = findFile(options);
  const texts = { ...values };
  for (const [name, text] of Object.entries(options.environment)) {
    if (text?.trim()) texts[name] = text;
  }
  const { settings, problems, warnings } = resolveSettings(texts, options.cwd, options.lacksWorker);
  const inForce = processVariables(values, options.environment, placeOf(options.environment, options.cwd));
  settings.secrets.push(...PROXY_NAMES.flatMap((name) => passwordsIn(inForce.variables[name] ?? "")));
  const typos = Object.keys(texts).flatMap((name) => checkName(name, name in values));
  const faults = [...lineProblems, ...problems.map(({ text }) => text), ...inForce.problems];
  const isBlank = !texts.GOALPOST_MODEL?.trim() && problems.some(({ setting }) => setting === "GOALPOST_MODEL");
  // A typo is often the reason why a setting is missing.
  if (faults.length > 0) throw new SettingsError([...faults, ...typos], file, isBlank);
  const fileVariables = Object.fromEntries(Object.entries(values).filter(([name]) => !SETTING_NAMES.includes(name)));
  return {
    settings: { ...settings, file, fileVariables, variables: inForce.variables },
    warnings: [...typos, ...warnings, ...checkKey(values, texts)],
  };
}

/** Warns when a key in the shell overrides the file's key, and so may be sent to another provider's address. */
function checkKey(inFile: Record<string, string>, texts: Record<string, string>): string[] {
  const { OPENAI_API_KEY: key, OPENAI_BASE_URL: address } = inFile;
  if (!key || !address || texts.OPENAI_API_KEY === key || texts.OPENAI_BASE_URL !== address) return [];
  return [
    "OPENAI_API_KEY from the environment, not the file's, goes to the file's OPENAI_BASE_URL. Unset it if that is wrong.",
  ];
}

/** A file belongs to another project if it never mentions GOALPOST_ and the environment names no model either. */
export function mayBeOurs(file: string, environment: NodeJS.ProcessEnv): boolean {
  try {
    if (environment.GOALPOST_MODEL?.trim() || statSync(file).size > LARGEST_FILE_BYTES) return true;
    return /GOALPOST_/i.test(decodeText(readFileSync(file)));
  } catch (error) {
    return !isAbsent(error);
  }
}

/** A folder named .env is usually a Python environment. */
function isAbsent(error: unknown): boolean {
  return ["ENOENT", "ENOTDIR", "EISDIR"].includes(codeOf(error) ?? "");
}

function candidates({ config, useCurrentFolder, environment, cwd }: LoadOptions): string[] {
  if (config) return [expandPath(config, placeOf(environment, cwd))];
  const own = join(defaultDataDir(environment, cwd), ".env");
  if (!useCurrentFolder) return [own];
  const local = join(cwd, ".env");
  return mayBeOurs(local, environment) ? [local, own] : [own, local];
}

function findFile(options: LoadOptions): SettingsFile & { file?: string } {
  for (const file of candidates(options)) {
    try {
      if (statSync(file).size > LARGEST_FILE_BYTES) throw new Error("it is too large to be a settings file");
      return { file, ...parseSettingsFile(readFileSync(file)) };
    } catch (error) {
      if (!options.config && isAbsent(error)) continue;
      throw new SettingsError([`Cannot read ${file} (${messageOf(error)}). Check its path and permissions.`], file);
    }
  }
  return { values: {}, problems: [] };
}

/** A name without the GOALPOST_ prefix belongs to another program, unless it is in the file and close to a setting. */
function checkName(name: string, isInFile: boolean): string[] {
  const isOurs = name.startsWith("GOALPOST_");
  if (SETTING_NAMES.includes(name) || OWN_VARIABLES.includes(name) || !(isOurs || isInFile)) return [];
  const ending = `_${name.replace(/^GOALPOST_/, "")}`;
  const suggestion =
    nearest(name, SETTING_NAMES, Math.min(TYPO_EDITS, Math.floor(name.length / 5))) ??
    (isOurs ? SETTING_NAMES.find((known) => `_${known}`.endsWith(ending) || known.startsWith(name)) : undefined);
  if (suggestion) return [`${name} is not a setting. Did you mean ${suggestion}?`];
  return isOurs ? [`${name} is not a setting. See .env.example for the names.`] : [];
}
