import KeyvRedis, { createClient, type RedisClientType } from "@keyv/redis";
import { type Backend, type Lock, PATIENCE_MS, REMOVED } from "./backend.ts";
import { withDeadline } from "./deadline.ts";

const RECONNECT_PAUSE_MS = 250;

class OrderedRedis extends KeyvRedis<string> {
  override async set(key: string, value: string): Promise<void> {
    await (value === REMOVED ? this.delete(key) : super.set(key, value));
  }

  /** The store has already waited for its calls, and a polite close would wait for ever on a frozen server. */
  override disconnect(): Promise<void> {
    return super.disconnect(true);
  }
}

export async function openRedis(url: string): Promise<Backend> {
  const client = await connect(url, { reconnect: true });
  return { adapter: new OrderedRedis(client, { throwOnErrors: true }), lock: () => lock(url, client) };
}

async function connect(url: string, { reconnect }: { reconnect: boolean }): Promise<RedisClientType> {
  let wasReady = false;
  const client: RedisClientType = createClient({
    url,
    // Calls fail during an outage instead of piling up.
    disableOfflineQueue: true,
    socket: { connectTimeout: PATIENCE_MS, reconnectStrategy: () => reconnect && wasReady && RECONNECT_PAUSE_MS },
  });
  try {
    await withDeadline(client.on("error", () => {}).connect());
  } catch (error) {
    drop(client);
    throw error;
  }
  wasReady = true;
  return client;
}

/** The lock is being a channel's only subscriber. Unlike a lease, that ends the moment the process does. */
async function lock(url: string, client: RedisClientType): Promise<Lock | undefined> {
  // Channels span all of a server's databases.
  const channel = `goalpost:gateway:${client.options?.database ?? 0}`;
  const subscribers = async (): Promise<number> => (await withDeadline(client.pubSubNumSub(channel)))[channel] ?? 0;
  if ((await subscribers()) > 0) return undefined;
  const holder = await connect(url, { reconnect: false });
  let held = false;
  try {
    await withDeadline(holder.subscribe(channel, () => {}));
    held = (await subscribers()) === 1;
    return held ? { confirm: () => withDeadline(holder.ping()), release: async () => drop(holder) } : undefined;
  } finally {
    if (!held) drop(holder);
  }
}

function drop(client: RedisClientType): void {
  if (client.isOpen) client.destroy();
}
