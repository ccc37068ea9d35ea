import { isCancel, log, password, select, spinner, text } from "@clack/prompts";
import { harmless } from "../adapters/terminal/render.ts";
import { resolveSettings } from "../settings/resolve.ts";
import { type Check, examine, type Finding } from "./checks/check.ts";

/** Settings by name, as they are written in the file. */
export type Texts = Record<string, string>;

export class Cancelled extends Error {}

export async function answer<T>(prompt: Promise<T>): Promise<Exclude<T, symbol>> {
  const value = await prompt;
  if (isCancel(value)) throw new Cancelled();
  return value as Exclude<T, symbol>;
}

export async function askSecret(message: string): Promise<string> {
  return ((await answer(password({ message }))) ?? "").trim();
}

/** A wrong answer stays on the line, to be corrected. */
export async function askText(
  message: string,
  initialValue: string | undefined,
  problemOf: (value: string) => string | undefined,
): Promise<string> {
  const validate = (value = ""): string | undefined => (value.trim() ? problemOf(value.trim()) : "This one is needed.");
  return (await answer(text({ message, initialValue, validate }))).trim();
}

/** After a failed check. Undefined means that the user wants the answers as they are. */
export async function askWhatNow<Way extends string>(ways: { label: string; value: Way }[]): Promise<Way | undefined> {
  const options = [...ways, { label: "Skip the check and keep it", value: "" }];
  const chosen = await answer(select<string>({ message: "What now?", options }));
  return ways.find(({ value }) => value === chosen)?.value;
}

export function problemWith(name: string, texts: Texts): string | undefined {
  return resolveSettings(texts, process.cwd()).problems.find(({ setting }) => setting === name)?.text;
}

/** Says what is wrong with the setting, if anything is. */
export function isMalformed(name: string, texts: Texts): boolean {
  const problem = problemWith(name, texts);
  if (problem) log.error(problem);
  return problem !== undefined;
}

export async function checkAloud(check: Check, texts: Texts): Promise<Finding> {
  const progress = spinner();
  progress.start("Checking");
  const finding = await examine(check, resolveSettings(texts, process.cwd()).settings);
  progress.clear();
  const say = { ok: log.success, unset: log.info, warning: log.warn, failed: log.error }[finding.level];
  say(harmless(finding.detail), { spacing: 0 });
  return finding;
}
