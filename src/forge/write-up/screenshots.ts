import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { ChatHandle } from "../../chat/handle.ts";
import type { Goal } from "../../goal/goal.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { count } from "../../util/text.ts";
import type { Forge, Pull } from "../hosts/forge.ts";
import { updateWork, workOf } from "../state.ts";

export function screenshotFolderOf({ folder }: ChatHandle): string {
  return join(folder.home, "screenshots");
}

/** The addresses of those of the goal's screenshots that the host has. */
export function attachedOf({ record }: ChatHandle, { id, screenshots = [] }: Goal): string[] {
  return screenshots.flatMap((name) => workOf(record, id)?.attached?.[name] || []);
}

/** Uploads the screenshots that have not been tried. Resolves to what the user is told, in plain sentences. */
export async function attachScreenshots(chat: ChatHandle, goal: Goal, forge: Forge, pull: Pull): Promise<string[]> {
  const attached = workOf(chat.record, goal.id)?.attached ?? {};
  const wasTold = Object.values(attached).includes("");
  const { screenshots = [] } = goal;
  const known = Object.fromEntries(
    Object.entries(attached).filter(([name, url]) => screenshots.includes(name) || !url),
  );
  const news = new Set<string>();
  let added = 0;
  for (const name of screenshots.filter((each) => !(each in known))) {
    const image = await readFile(join(screenshotFolderOf(chat), name)).catch(() => undefined);
    try {
      known[name] = (image && (await forge.attach(pull, name, image))) ?? "";
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      news.add(`⚠ A screenshot could not be attached, and the next /ship tries again: ${messageOf(error)}`);
      break;
    }
    await chat.update((edit) => updateWork(edit, goal.id, { attached: { ...known } }));
    if (known[name]) added++;
    else if (!image) news.add("⚠ A screenshot is no longer kept, so the pull request lacks it.");
    else if (!wasTold) news.add("This host takes no images from a program, so the screenshots stay in this chat.");
  }
  return [...(added > 0 ? [`It shows ${count(added, "screenshot")} that the agent sent here.`] : []), ...news];
}
