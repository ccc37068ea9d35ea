import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { codeOf, messageOf, Refusal } from "../util/errors.ts";
import { adviceFor } from "./advice.ts";
import type { Backend } from "./backend.ts";
import { readFormat } from "./format.ts";
import { KeyvStore } from "./keyv-store.ts";
import { type Store, StoreError } from "./store.ts";

export async function openStore({ dataDir, url }: { dataDir: string; url?: string }): Promise<Store> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 }).catch((error) => {
    throw new Refusal(`Cannot create the data folder: ${messageOf(error)}. Set GOALPOST_DATA_DIR to a writable one.`);
  });
  const file = join(dataDir, "goalpost.db");
  const explain = explainer(url);
  const fileAdvice = `Check that ${file} is writable and its disk has room. If the file is damaged, restore a backup or move it away to start afresh.`;
  const advise = url ? adviceFor : () => fileAdvice;
  let store: Store | undefined;
  try {
    store = new KeyvStore(await openBackend(file, url), explain, advise);
    await readFormat(store);
    return store;
  } catch (error) {
    await store?.close();
    if (error instanceof Refusal) throw error;
    if (messageOf(error).includes("bindings file")) {
      throw new Refusal(
        "The sqlite3 module is not built, as happens when npm skips install scripts. Run `npm rebuild sqlite3 --ignore-scripts=false` in Goalpost's folder, or set GOALPOST_STORE_URL.",
      );
    }
    const fix = (error instanceof StoreError && error.fix) || advise(error);
    throw new Refusal(`Cannot open the store (${explain(error)}). ${fix}`);
  }
}

async function openBackend(file: string, url: string | undefined): Promise<Backend> {
  if (!url) return (await import("./sqlite.ts")).openSqlite(file);
  if (/^postgres(ql)?:\/\//i.test(url)) return (await import("./postgres.ts")).openPostgres(url);
  if (/^rediss?:\/\//i.test(url)) return (await import("./redis.ts")).openRedis(url);
  throw new Refusal("GOALPOST_STORE_URL must start with postgres:// or redis://. Leave it unset for SQLite.");
}

/** Words an error without the address or its password. */
export function explainer(url = ""): (error: unknown) => string {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  const passwords = [address?.password ?? "", address?.searchParams.get("password") ?? ""];
  const hidden = [url, ...passwords, ...passwords.map((password) => percentDecode(password))].filter(Boolean);
  // Failing to reach each of a host's addresses gives an error with a code and no message.
  return (error) =>
    hidden.reduce((text, secret) => text.replaceAll(secret, "[secret]"), messageOf(error) || String(codeOf(error)));
}
