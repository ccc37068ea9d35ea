import { createClient } from "@keyv/redis";
import { Client } from "pg";

export async function askPostgres(url, sql, values?) {
  const client = new Client(url);
  await client.connect();
  return client.query(sql, values).finally(() => client.end());
}

export async function askRedis(url, ...command) {
  const client = await createClient({ url }).connect();
  return client.sendCommand(command).finally(() => client.destroy());
}
