import {
  type BackendFactory,
  createPostgresBackend,
  type Processor,
  Queue,
  type QueueOptions,
  runMigrations,
  Worker,
  type WorkerOptions,
} from "bullmq";
import { adviceFor } from "../store/advice.ts";
import { PATIENCE_MS } from "../store/backend.ts";
import { explainer } from "../store/index.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import type { Log } from "../util/log.ts";

const RECONNECT_PAUSE_MS = 250;
/** One connection listens for new jobs, and the other connections add and take jobs. */
const POOL_SIZE = 4;

/** BullMQ would run a failed or stalled job again. Here no job runs twice, and finished jobs are deleted. */
const JOBS = { attempts: 1, removeOnComplete: true, removeOnFail: true };
const WORKER = { maxStalledCount: 0, drainDelay: 1, runRetryDelay: RECONNECT_PAUSE_MS };

const ADVICE: [cause: RegExp, fix: string][] = [
  [
    /startup parameter/i,
    "A pooler cannot carry the machines' queues, which need LISTEN. Point GOALPOST_STORE_URL at the server itself.",
  ],
  [
    /permission denied/i,
    "The queues live in a schema called bullmq. Have the database's owner run: GRANT CREATE ON DATABASE <database> TO <the gateway's user>;",
  ],
  [/NOPERM/, "With machines, the Redis user also needs these rights: +@all -@admin."],
];

/** BullMQ on the store's own server. */
export interface Queues {
  queue(name: string): Queue;
  worker(name: string, process: Processor, options: Partial<WorkerOptions>): Worker;
  close(): Promise<void>;
}

interface Server {
  connection: QueueOptions["connection"];
  backend?: BackendFactory;
  /** Rejects if the server cannot be used. */
  prepare(): Promise<unknown>;
  close(): Promise<unknown>;
}

/** Every call on these connections fails within seconds when the server is away or silent, and is never sent again. */
export async function openQueues(url: string, log?: Log): Promise<Queues> {
  const server = await (/^postgres/i.test(url) ? postgres(url) : redis(url));
  // The calls that an outage breaks report it themselves.
  const note = (err: Error): void => log?.debug({ err }, "The machines' queue has a problem");
  // Under the store's own prefix, so that one rule of access covers both.
  const common = { connection: server.connection, prefix: "goalpost::queue" };
  const queues: Queues = {
    queue: (name) =>
      new Queue(
        name,
        { ...common, defaultJobOptions: JOBS, streams: { events: { maxLen: 10 } } },
        server.backend as undefined,
      ).on("error", note),
    worker: (name, process, options) =>
      new Worker(name, process, { ...common, ...WORKER, ...options }, server.backend as undefined).on("error", note),
    close: async () => void (await server.close().catch(note)),
  };
  await server.prepare().catch(async (error) => {
    await queues.close();
    const fix = ADVICE.find(([cause]) => cause.test(messageOf(error)))?.[1] ?? adviceFor(error);
    throw new Refusal(`Cannot open the machines' queues (${explainer(url)(error)}). ${fix}`);
  });
  return queues;
}

async function postgres(url: string): Promise<Server> {
  const { Pool } = await import("pg");
  const pool = new Pool({
    connectionString: url,
    max: POOL_SIZE,
    keepAlive: true,
    keepAliveInitialDelayMillis: PATIENCE_MS,
    connectionTimeoutMillis: PATIENCE_MS,
    query_timeout: PATIENCE_MS,
    // A call is lost with either of its two processes anyway, so a commit need not wait for the disk.
    options: "-c search_path=bullmq -c synchronous_commit=off",
  });
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  return {
    connection: pool as never,
    backend: ((...args: Parameters<typeof createPostgresBackend>) => {
      const backend = createPostgresBackend(...args);
      // BullMQ adds a listener for each queue and never removes it, which would keep closed queues in memory.
      pool.removeAllListeners("error").on("error", () => {});
      return backend;
    }) as never,
    async prepare() {
      const client = await pool.connect();
      await runMigrations(client).finally(() => client.release());
    },
    close: () => pool.end(),
  };
}

async function redis(url: string): Promise<Server> {
  const { Redis } = await import("ioredis");
  const { protocol, searchParams } = new URL(url);
  let isClosed = false;
  const client = new Redis(url, {
    ...(protocol === "rediss:" && { tls: { rejectUnauthorized: searchParams.get("sslmode") !== "no-verify" } }),
    // Some hosts' private networks have only IPv6.
    family: 0,
    lazyConnect: true,
    connectTimeout: PATIENCE_MS,
    socketTimeout: PATIENCE_MS,
    maxRetriesPerRequest: 0,
    // BullMQ's copy of this client shares the rule, and would otherwise outlive a close during an outage.
    retryStrategy: () => (isClosed ? null : RECONNECT_PAUSE_MS),
  });
  let cause: Error | undefined;
  client.on("error", (error) => {
    cause = error;
  });
  // BullMQ stops listening to its copy of the client before closing it, and ioredis prints unhandled errors.
  const duplicate = client.duplicate.bind(client);
  client.duplicate = ((options) => duplicate(options).on("error", () => {})) as typeof client.duplicate;
  return {
    connection: client,
    async prepare() {
      await client.connect().catch((error) => Promise.reject(cause ?? error));
      await client.eval("return 1", 0);
    },
    async close() {
      isClosed = true;
      client.disconnect();
    },
  };
}
