import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { confirm, log } from "@clack/prompts";
import { withValues } from "../settings/file.ts";
import { defaultDataDir } from "../settings/resolve.ts";
import { saveSettingsFile } from "../settings/save.ts";
import type { Settings } from "../settings/settings.ts";
import { codeOf, Refusal } from "../util/errors.ts";
import { answer, Cancelled } from "./questions.ts";

/** `detail` says why no sandbox works. */
export function askToRunUnconfined(detail: string): Promise<boolean> {
  log.warn(detail);
  return answer(confirm({ message: "Set GOALPOST_SANDBOX=off, and run commands unconfined?", initialValue: false }));
}

/** Asks at the start, and saves a yes in the settings file. */
export async function offerToRunUnconfined(settings: Settings, detail: string): Promise<boolean> {
  const agrees = await askToRunUnconfined(detail).catch((error) => {
    throw error instanceof Cancelled ? new Refusal("Nothing was saved.") : error;
  });
  if (!agrees) return false;
  const file = settings.file ?? join(defaultDataDir(process.env), ".env");
  const before = await readFile(file).catch((error) =>
    codeOf(error) === "ENOENT" ? Buffer.alloc(0) : Promise.reject(error),
  );
  await saveSettingsFile(file, withValues(before, { GOALPOST_SANDBOX: "off" }));
  log.success(`Saved in ${file}.`);
  if (process.env.GOALPOST_SANDBOX?.trim()) log.warn("GOALPOST_SANDBOX in this shell wins over the file. Unset it.");
  return true;
}
