import { PROXY_NAMES } from "../settings/process-variables.ts";
import type { Settings } from "../settings/settings.ts";

let usesProxies = false;

/** Puts `PATH` and the proxies in force, for Goalpost and for what it starts. */
export async function adoptVariables({ variables = {} }: Pick<Settings, "variables">): Promise<void> {
  Object.assign(process.env, variables);
  // A first start comes here twice, before its set-up and after.
  if (usesProxies || !PROXY_NAMES.some((name) => name in variables)) return;
  usesProxies = true;
  (await import("../util/proxy.ts")).useProxies();
}

/** A line for each proxy, without its login. */
export function describeProxies({ variables = {} }: Settings): string[] {
  const lines = PROXY_NAMES.flatMap((name) => {
    const address = URL.parse(variables[name] ?? "");
    return address ? `Traffic goes through ${address.protocol}//${address.host} (${name}).` : [];
  });
  return lines.length > 0 && variables.NO_PROXY
    ? [...lines, `These are reached directly: ${variables.NO_PROXY}`]
    : lines;
}
