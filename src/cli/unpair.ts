import { readPaired, writePaired } from "../gateway/access.ts";
import { openStore } from "../store/index.ts";
import { Refusal } from "../util/errors.ts";
import { narrowed } from "../util/input-method.ts";
import { EXIT } from "./exit.ts";
import { loadDespitePort } from "./parts.ts";
import { adoptVariables } from "./process-variables.ts";

/** Takes back what /pair gave. A running gateway reads the pairings for each message, so it needs no restart. */
export async function unpair(names: string[], { config, all }: { config?: string; all?: boolean }): Promise<number> {
  const { settings } = loadDespitePort({
    config,
    useCurrentFolder: true,
    environment: process.env,
    cwd: process.cwd(),
  });
  await adoptVariables(settings);
  const store = await openStore({ dataDir: settings.dataDir, url: settings.storeUrl });
  try {
    const paired = await readPaired(store);
    const where = settings.storeUrl ? "the store at GOALPOST_STORE_URL" : settings.dataDir;
    const list = paired.length > 0 ? `Paired: ${paired.join(", ")}.` : `Nobody is paired in ${where}.`;
    const gone = all ? paired : names.map((name) => find(name, paired, list));
    if (gone.length === 0) {
      console.log(paired.length > 0 ? `${list} To take access away, run: goalpost unpair ${paired[0]}` : list);
      return EXIT.ok;
    }
    const kept = paired.filter((user) => !gone.includes(user));
    await writePaired(store, kept);
    const listed = (["telegram", "discord"] as const).flatMap((platform) =>
      (settings[platform]?.allowedUsers ?? []).map((id) => `${platform}:${id}`),
    );
    for (const user of new Set(gone)) {
      console.log(
        listed.includes(user)
          ? `Unpaired ${user}, who is still admitted by ${settingOf(user)}. Remove the id there, and restart.`
          : `Unpaired ${user}. Their messages and buttons are refused from now on, and their schedules start nothing.`,
      );
    }
    console.log("A goal that is already running goes on until /stop.");
    return EXIT.ok;
  } finally {
    await store.close();
  }
}

function find(name: string, paired: readonly string[], list: string): string {
  const wanted = narrowed(name).trim().toLowerCase().replace(/[,.]$/, "");
  const [user, other] = paired.filter((each) => each === wanted || each.endsWith(`:${wanted}`));
  if (other) throw new Refusal(`${name} is both ${user} and ${other}. Name one of those.`);
  if (user) return user;
  throw new Refusal(
    `${name} is not paired. ${list} For someone in TELEGRAM_ALLOWED_USERS or DISCORD_ALLOWED_USERS, remove the id there, and restart.`,
  );
}

function settingOf(user: string): string {
  return `${user.split(":")[0]?.toUpperCase()}_ALLOWED_USERS`;
}
