import { writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { KeyvSqlite } from "@keyv/sqlite";
import { codeOf } from "../util/errors.ts";
import { type Backend, type Change, type Lock, PATIENCE_MS, REMOVED } from "./backend.ts";
import { Batcher } from "./batcher.ts";

const WAL_ATTEMPTS = 20;
const BUSY_PAUSE_MS = 50;

const SET_UP = [
  "PRAGMA synchronous = FULL",
  "PRAGMA temp_store = MEMORY",
  // Inserting into this view writes and removes keys in one statement, and so in one commit.
  "CREATE TEMP VIEW changes (key, value) AS SELECT NULL, NULL",
  `CREATE TEMP TRIGGER apply INSTEAD OF INSERT ON changes BEGIN
     DELETE FROM keyv WHERE key = NEW.key AND NEW.value = '${REMOVED}';
     INSERT INTO keyv SELECT NEW.key, NEW.value WHERE NEW.value <> '${REMOVED}'
       ON CONFLICT (key) DO UPDATE SET value = excluded.value;
   END`,
];

/** Concurrent writes share one commit, and reads have their own connection so that they never wait for the disk. */
class GroupCommitSqlite extends KeyvSqlite {
  private readonly changes = new Batcher<Change>((changes) =>
    this.writer.query(`INSERT INTO changes VALUES ${changes.map(() => "(?, ?)").join()}`, changes.flat()),
  );

  constructor(private readonly writer: KeyvSqlite) {
    super(writer.opts);
  }

  override async get<Value>(key: string): Promise<Value | undefined> {
    // Without the cast, Keyv would take a value damaged into a blob for a missing one.
    return (await this.query("SELECT CAST(value AS TEXT) AS text FROM keyv WHERE key = ?", key))[0]?.text;
  }

  override set(key: string, value: string): Promise<void> {
    return this.changes.add([key, value]);
  }

  override async disconnect(): Promise<void> {
    await this.close().finally(() => this.writer.close());
  }
}

export async function openSqlite(file: string): Promise<Backend> {
  const writer = await connect(file, PATIENCE_MS);
  await enableWal(writer);
  for (const statement of SET_UP) await writer.query(statement);
  const keys = async (prefix: string): Promise<string[]> =>
    (await writer.query("SELECT key FROM keyv WHERE key GLOB ?", `${prefix}*`)).map(({ key }: { key: string }) => key);
  return { adapter: new GroupCommitSqlite(writer), keys, lock: () => lock(`${file}.lock`) };
}

async function connect(file: string, busyTimeout: number): Promise<KeyvSqlite> {
  // SQLite would make the file readable by everyone. Its journal files copy this mode.
  await writeFile(file, "", { flag: "wx", mode: 0o600 }).catch((error) => {
    if (codeOf(error) !== "EEXIST") throw error;
  });
  return new KeyvSqlite({ uri: `sqlite://${file}`, busyTimeout });
}

/** This switch ignores the busy timeout when two processes make it at once. */
async function enableWal(database: KeyvSqlite): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return void (await database.query("PRAGMA journal_mode = WAL"));
    } catch (error) {
      if (codeOf(error) !== "SQLITE_BUSY" || attempt === WAL_ATTEMPTS) throw error;
      await sleep(BUSY_PAUSE_MS);
    }
  }
}

/** Node.js has no file locks, but a transaction left open on a second database holds one. */
async function lock(file: string): Promise<Lock | undefined> {
  const database = await connect(file, BUSY_PAUSE_MS);
  try {
    await database.query("BEGIN IMMEDIATE");
    return { confirm: async () => {}, release: () => database.close() };
  } catch (error) {
    await database.close().catch(() => {});
    if (codeOf(error) !== "SQLITE_BUSY") throw error;
  }
}
