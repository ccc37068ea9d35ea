import { mkdir, realpath, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf, Refusal } from "../util/errors.ts";
import { randomId } from "../util/text.ts";

/** Through a new file, so that no secret is ever readable by others and a full disk costs none of the old lines. */
export async function saveSettingsFile(file: string, content: string): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    const target = await realpath(file).catch(() => file);
    const draft = `${target}.${randomId()}`;
    await writeFile(draft, content, { mode: 0o600, flag: "wx" });
    await rename(draft, target);
  } catch (error) {
    throw new Refusal(`Cannot write ${file} (${messageOf(error)}). Name another file with --config.`);
  }
}
