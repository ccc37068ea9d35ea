import KeyvRedis, { createClient, type RedisClientType } from "@keyv/redis";
import { randomId } from "../util/text.ts";
import { type Backend, type Change, FENCED_OUT, type Lock, PATIENCE_MS, REMOVED } from "./backend.ts";
import { withDeadline } from "./deadline.ts";

const RECONNECT_PAUSE_MS = 250;

const SET_IF_FENCE_HOLDS = `
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  if ARGV[2] == '${REMOVED}' then redis.call('DEL', KEYS[2]) else redis.call('SET', KEYS[2], ARGV[2]) end
  return 1`;

class OrderedRedis extends KeyvRedis<string> {
  override get<Value = string>(key: string): Promise<Value | undefined> {
    return this.watched(super.get<Value>(key));
  }

  override async set(key: string, value: string): Promise<void> {
    await this.watched<unknown>(value === REMOVED ? this.delete(key) : super.set(key, value));
  }

  async setFenced([fence, token]: Change, key: string, value: string): Promise<void> {
    const keys = [fence, key].map((each) => this.createKeyPrefix(each, this.namespace));
    const run = async (): Promise<unknown> =>
      (await this.getClient()).eval(SET_IF_FENCE_HOLDS, { keys, arguments: [token, value] });
    if (!(await this.watched(run()))) throw new Error(FENCED_OUT);
  }

  async keys(prefix: string): Promise<string[]> {
    const start = this.createKeyPrefix("", this.namespace);
    // A scan may return a key twice.
    const found = new Set<string>();
    for await (const page of ((await this.getClient()) as RedisClientType).scanIterator({
      MATCH: `${start}${prefix}*`,
      COUNT: 1000,
    }))
      for (const key of page) found.add(key.slice(start.length));
    return [...found];
  }

  /** The store has already waited for its calls, and a polite close would wait for ever on a frozen server. */
  override disconnect(): Promise<void> {
    return super.disconnect(true);
  }

  /** The client reconnects when its connection breaks, but not when the connection goes silent. */
  private watched<T>(call: Promise<T>): Promise<T> {
    // Dropping the connection fails the calls on it, and Keyv connects again for the next call.
    const timer = setTimeout(() => drop(this.client as RedisClientType), PATIENCE_MS);
    return call.finally(() => clearTimeout(timer));
  }
}

export async function openRedis(url: string): Promise<Backend> {
  const client = await connect(url, { reconnect: true });
  const name = `goalpost-gateway-${randomId()}`;
  const adapter = new OrderedRedis(client, { throwOnErrors: true });
  return {
    adapter,
    keys: (prefix) => adapter.keys(prefix),
    lock: () => lock(url, name),
    fencedBy: (fence) => (key, value) => adapter.setFenced(fence, key, value),
  };
}

export async function admitsAnyone(url: string): Promise<boolean> {
  const anonymous = Object.assign(new URL(url), { username: "", password: "" }).href;
  let client: RedisClientType | undefined;
  try {
    client = await connect(anonymous, { reconnect: false });
    await withDeadline(client.dbSize());
    return true;
  } catch {
    return false;
  } finally {
    if (client) drop(client);
  }
}

async function connect(url: string, { reconnect }: { reconnect: boolean }): Promise<RedisClientType> {
  let wasReady = false;
  const { protocol, searchParams } = new URL(url);
  // Redis URLs have no option for unverified TLS, so PostgreSQL's `sslmode` serves both.
  const isUnverified = protocol === "rediss:" && searchParams.get("sslmode") === "no-verify";
  const client: RedisClientType = createClient({
    url,
    // Calls fail during an outage instead of piling up.
    disableOfflineQueue: true,
    socket: {
      ...(isUnverified && { tls: true, rejectUnauthorized: false }),
      connectTimeout: PATIENCE_MS,
      reconnectStrategy: () => reconnect && wasReady && RECONNECT_PAUSE_MS,
    },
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

/**
 * The lock's holder is a channel's only subscriber. Unlike a lease, a subscription ends with its process. A holder also
 * subscribes to its own `name`, which tells a connection that this process has lost from another gateway's.
 */
async function lock(url: string, name: string): Promise<Lock | undefined> {
  const client = await connect(url, { reconnect: false });
  // Channels span all of a server's databases.
  const channel = `goalpost:gateway:${client.options?.database ?? 0}`;
  const hasRival = async (): Promise<boolean> => {
    const subscribers = await withDeadline(client.pubSubNumSub([channel, name]));
    return (subscribers[channel] ?? 0) > (subscribers[name] ?? 0);
  };
  let holder: RedisClientType | undefined;
  let held: Lock | undefined;
  try {
    if (await hasRival()) return undefined;
    // A lost connection would keep the next start out for minutes. Some hosts forbid these commands.
    await withDeadline(endConnectionsNamed(client, name)).catch(() => {});
    const own = await connect(url, { reconnect: false });
    holder = own;
    await withDeadline(own.clientSetName(name)).catch(() => {});
    await withDeadline(own.subscribe([channel, name], () => {}));
    if (!(await hasRival())) held = { confirm: () => withDeadline(own.ping()), release: async () => drop(own) };
    return held;
  } finally {
    drop(client);
    if (holder && !held) drop(holder);
  }
}

async function endConnectionsNamed(client: RedisClientType, name: string): Promise<void> {
  const subscribers = await client.clientList({ TYPE: "PUBSUB" });
  for (const { id } of subscribers.filter((each) => each.name === name)) await client.clientKill({ filter: "ID", id });
}

function drop(client: RedisClientType): void {
  if (client.isOpen) client.destroy();
}
