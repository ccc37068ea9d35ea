import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { runMachine } from "../machines/machine/session.ts";
import { checkedName } from "../machines/names.ts";
import { Refusal } from "../util/errors.ts";
import { fingerprint, randomId } from "../util/text.ts";
import { FolderLocks } from "../workspace/folder-locks.ts";
import { EXIT, untilSignalled } from "./exit.ts";
import { openParts, readSettings } from "./parts.ts";
import { prepareServer, warmUp } from "./server.ts";

export async function machine({ config, name: typed }: { config?: string; name: string }): Promise<number> {
  const name = checkedName(typed);
  const settings = readSettings(config, true);
  if (!settings.storeUrl)
    throw new Refusal(
      "A machine joins through the gateway's PostgreSQL or Redis. Set GOALPOST_STORE_URL as it is set there.",
    );
  const stopping = untilSignalled(process);
  const parts = await openParts(settings, "server", process);
  const folder = join(settings.dataDir, "machines");
  const locks = new FolderLocks(folder);
  const holder = `process ${process.pid}`;
  try {
    if (locks.lock(join(folder, name), holder))
      throw new Refusal(`A machine called ${name} is running already. Stop it, or pick another --name.`);
    prepareServer(parts, process);
    await warmUp(settings);
    await runMachine({ name, home: homeIn(folder) }, parts, stopping);
  } finally {
    locks.release(holder);
    await parts.close();
  }
  return EXIT.ok;
}

/** The host's name is part of it, since a data folder may have been copied to another computer. */
function homeIn(folder: string): string {
  const file = join(folder, "id");
  mkdirSync(folder, { recursive: true });
  if (!existsSync(file)) writeFileSync(file, randomId());
  return fingerprint(`${hostname()} ${readFileSync(file, "utf8")}`);
}
