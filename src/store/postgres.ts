import { KeyvPostgres } from "@keyv/postgres";
import { Client, Pool, type PoolConfig, type QueryResult } from "pg";
import { codeOf, messageOf } from "../util/errors.ts";
import { randomId } from "../util/text.ts";
import { type Backend, type Change, FENCED_OUT, type Lock, PATIENCE_MS, REMOVED, type Setter } from "./backend.ts";
import { Batcher } from "./batcher.ts";

const POOL_SIZE = 4;
/** The error codes that one process gets when two first starts create the table at once. */
const ALREADY_CREATED = ["23505", "42P07", "42710"];

/** Since PostgreSQL 15 most users may not create in `public`, though they may in a schema of their own. */
const FIND_SCHEMA = `
  SELECT quote_ident(nspname) AS schema, pg_class.oid IS NOT NULL AS found
  FROM pg_namespace LEFT JOIN pg_class ON relnamespace = pg_namespace.oid AND relname = 'goalpost'
  WHERE nspname = 'public' OR nspname = ANY (current_schemas(false))
  ORDER BY found DESC, has_schema_privilege(pg_namespace.oid, 'CREATE') OR pg_class.oid IS NOT NULL DESC,
    nspname = 'public' DESC, array_position(current_schemas(false), nspname)
  LIMIT 1`;

/** With a fence, a change to the fence's row waits for this write, or this write sees the change and is skipped. */
const applyChanges = (schema: string, isFenced: boolean): string => `
  WITH fence AS (SELECT 1 ${isFenced ? `FROM ${schema}.goalpost WHERE key = $3 AND value = $4 FOR SHARE` : ""}),
    changes AS (SELECT key, value FROM unnest($1::text[], $2::text[]) AS change (key, value), fence),
    removed AS (DELETE FROM ${schema}.goalpost WHERE key IN (SELECT key FROM changes WHERE value = '${REMOVED}')),
    written AS (INSERT INTO ${schema}.goalpost SELECT * FROM changes WHERE value <> '${REMOVED}'
      ON CONFLICT (key) DO UPDATE SET value = excluded.value)
  SELECT * FROM fence`;

const BEGIN_WRITE = `
  BEGIN; SET LOCAL statement_timeout = ${PATIENCE_MS}; SET LOCAL idle_in_transaction_session_timeout = ${PATIENCE_MS}`;

/**
 * At this level an idle transaction keeps no snapshot, so it does not hold up vacuum. The idle limit frees the lock
 * when its holder's machine vanishes. Only PostgreSQL 17 and later have a limit on the whole transaction to lift.
 */
const BEGIN_LOCK = `
  BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL idle_in_transaction_session_timeout = '60s';
  SET LOCAL lock_timeout = '2s';
  SELECT set_config(name, '0', true) FROM pg_settings WHERE name = 'transaction_timeout'`;

const LOCK_KEY = "hashtext('goalpost gateway')";

/** An ended connection takes a moment to go. Queueing for its lock keeps a standby gateway from slipping in. */
const END_EARLIER_CONNECTIONS = `
  SELECT pg_terminate_backend(pid), pg_advisory_xact_lock(${LOCK_KEY})
  FROM pg_stat_activity WHERE application_name = $1 AND pid <> pg_backend_pid()`;

export async function openPostgres(url: string): Promise<Backend> {
  const options = { connectionString: url, connectionTimeoutMillis: PATIENCE_MS, query_timeout: PATIENCE_MS };
  // The server's own timeout keeps an abandoned write from landing after a later write.
  const pool = await connect({ ...options, statement_timeout: PATIENCE_MS }).catch((error) => {
    // A pooler refuses the timeout as a start-up parameter, so behind a pooler each write sets the timeout.
    if (!messageOf(error).includes("statement_timeout")) throw error;
    return connect(options);
  });
  const schema = await ensureTable(pool).catch((error) => pool.end().then(() => Promise.reject(error)));

  const setter = (fence?: Change): Setter => {
    const sql = applyChanges(schema, fence !== undefined);
    // One batch at a time keeps the order of writes, which a pool alone would not.
    const changes = new Batcher<Change>(async (batch) => {
      const latest = new Map(batch);
      const values = [[...latest.keys()], [...latest.values()], ...(fence ?? [])];
      const { rowCount } = await (pool.options.statement_timeout
        ? pool.query(sql, values)
        : writeThroughPooler(pool, sql, values));
      if (!rowCount) throw new Error(FENCED_OUT);
    });
    return (key, value) => changes.add([key, value]);
  };
  const set = setter();

  class OrderedPostgres extends KeyvPostgres {
    override async connect(): Promise<KeyvPostgres["query"]> {
      // The adapter's CREATE needs the right to create even when the table exists.
      return async (sql, values) => (sql.startsWith("CREATE") ? [] : (await pool.query(sql, values)).rows);
    }

    override async set(key: string, value: string): Promise<void> {
      await set(key, value);
    }

    override disconnect(): Promise<void> {
      return pool.end();
    }
  }

  const name = `goalpost-gateway-${randomId()}`;
  const adapter = new OrderedPostgres({ schema, table: "goalpost" });
  let hasRoom = false;
  return {
    adapter,
    fencedBy: setter,
    keys: async (prefix) =>
      (await pool.query(`SELECT key FROM ${schema}.goalpost WHERE key LIKE $1`, [`${prefix}%`])).rows.map(
        ({ key }) => key,
      ),
    async lock() {
      const held = await lock(new Client(options), name);
      if (!held || hasRoom) return held;
      // The lock may have taken a pooler's only connection.
      await pool.query("SELECT 1").catch((error) => held.release().then(() => Promise.reject(error)));
      hasRoom = true;
      return held;
    },
  };
}

export async function admitsAnyone(url: string): Promise<boolean> {
  const anonymous = new URL(url);
  for (const name of ["sslcert", "sslkey"]) anonymous.searchParams.delete(name);
  const client = new Client({ connectionString: anonymous.href, connectionTimeoutMillis: PATIENCE_MS });
  // Hosts ban an address after a few wrong passwords, so hang up when the server asks for one.
  Object.assign(client, { password: () => Promise.reject(new Error("The server asks for a password.")) });
  try {
    await client.on("error", () => {}).connect();
    return true;
  } catch {
    return false;
  } finally {
    void client.end().catch(() => {});
  }
}

/** The adapter's own pool is shared by the whole process, and crashes it when the server drops a connection. */
async function connect(options: PoolConfig): Promise<Pool> {
  const pool = new Pool({ ...options, max: POOL_SIZE });
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  await pool.query("SELECT 1");
  return pool;
}

/** Returns the table's schema, quoted. */
async function ensureTable(pool: Pool): Promise<string> {
  const { rows } = await pool.query<{ schema: string; found: boolean }>(FIND_SCHEMA);
  const { schema = "public", found = false } = rows[0] ?? {};
  if (found) return schema;
  await pool.query(`CREATE TABLE ${schema}.goalpost (key VARCHAR(255) PRIMARY KEY, value TEXT)`).catch((error) => {
    if (!ALREADY_CREATED.includes(codeOf(error) ?? "")) throw error;
  });
  return schema;
}

async function writeThroughPooler(pool: Pool, sql: string, values: unknown[]): Promise<QueryResult> {
  const client = await pool.connect();
  let isCommitted = false;
  try {
    await client.query(BEGIN_WRITE);
    const result = await client.query(sql, values);
    await client.query("COMMIT");
    isCommitted = true;
    return result;
  } finally {
    // Closing the connection rolls back, and does not wait for a silent server.
    client.release(!isCommitted);
  }
}

/**
 * The lock belongs to a transaction that stays open, since a pooler may hand a session to others between transactions.
 * `name` is the same for all of this process's attempts, and differs between processes.
 */
async function lock(client: Client, name: string): Promise<Lock | undefined> {
  let held = false;
  try {
    await client.on("error", () => {}).connect();
    await client.query(BEGIN_LOCK);
    await client.query("SELECT set_config('application_name', $1, true)", [name]);
    // The server may not have noticed that this process lost its last connection.
    await client.query(END_EARLIER_CONNECTIONS, [name]);
    const { rows } = await client.query(`SELECT pg_try_advisory_xact_lock(${LOCK_KEY}) AS held`);
    held = rows[0]?.held === true;
    if (held) return { confirm: () => client.query("SELECT 1"), release: () => client.end() };
    // A pooler discards a server connection that is left in a transaction.
    await client.query("ROLLBACK");
  } finally {
    if (!held) await client.end();
  }
}
