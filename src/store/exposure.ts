import { Refusal } from "../util/errors.ts";

const FIXES = {
  Redis:
    "Set `requirepass` in redis.conf, restart Redis, and put that password in GOALPOST_STORE_URL, as in redis://:password@host.",
  PostgreSQL:
    "Give its user a password, change `trust` or `peer` to `scram-sha-256` in pg_hba.conf, reload PostgreSQL, and put the password in GOALPOST_STORE_URL.",
};

/**
 * While commands share the gateway's network, only a password keeps a stray `redis-cli flushdb` from the store. The server
 * is asked, since one that needs no password may still accept the address's.
 */
export async function refuseUnprotectedStore(
  url: string | undefined,
  sandbox?: { mode: string; network: boolean },
): Promise<void> {
  if (!url) return;
  const { hostname, searchParams } = new URL(url);
  const isUnixSocket = /^($|\/|%2f)/i.test(searchParams.get("host") ?? hostname);
  if (sandbox && sandbox.mode !== "off" && !sandbox.network && !isUnixSocket) return;
  const server = /^redis/i.test(url) ? "Redis" : "PostgreSQL";
  const { admitsAnyone } = await (server === "Redis" ? import("./redis.ts") : import("./postgres.ts"));
  if (!(await admitsAnyone(url))) return;
  throw new Refusal(
    `The ${server} at GOALPOST_STORE_URL lets anyone in without a password, so a command of the agent's could wipe every chat. ${FIXES[server]} Your data stays as it is.`,
  );
}
