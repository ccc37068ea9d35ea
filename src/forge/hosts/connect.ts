import { z } from "zod";
import type { GitSettings } from "../../settings/settings.ts";
import { Client, type HostKind } from "./client.ts";
import { unlessMissing } from "./failures.ts";
import type { Forge } from "./forge.ts";
import { Gitea } from "./gitea.ts";
import { GitHub } from "./github.ts";

/** Where each kind of server has its API, and a route that any token may read there. */
const PROBES = [
  { kind: "gitea", path: "/api/v1", route: "/version" },
  { kind: "github", path: "/api/v3", route: "/meta" },
] as const;
/** Matches `https://github.com`, and `https://acme.ghe.com`, whose APIs have a host of their own. */
const GITHUB_CLOUD = /^https:\/\/(github\.com|[\w-]+\.ghe\.com)$/i;

const kinds = new Map<string, HostKind>();

/** `name` is such as `ada/shop`. */
export async function connect(name: string, git: GitSettings, signal: AbortSignal): Promise<Forge | undefined> {
  const client = await clientOf(git, signal);
  return client && (client.kind === "github" ? new GitHub(client, name) : new Gitea(client, name));
}

export async function clientOf({ host, token }: GitSettings, signal: AbortSignal): Promise<Client | undefined> {
  if (GITHUB_CLOUD.test(host)) return new Client("github", host.replace("//", "//api."), token, signal);
  const known = kinds.get(host);
  for (const { kind, path, route } of PROBES.filter((probe) => !known || probe.kind === known)) {
    const client = new Client(kind, host + path, token, signal);
    // Another kind of server may answer any route with a page.
    if (!known && !z.object({}).safeParse(await client.get(route, z.unknown()).catch(unlessMissing)).success) continue;
    kinds.set(host, kind);
    return client;
  }
  return undefined;
}
