import type { GitSettings } from "../../settings/settings.ts";
import { Refusal } from "../../util/errors.ts";
import { GitFailure } from "./failure.ts";
import type { Mirror } from "./mirror.ts";

const TIMEOUT_MS = 20_000;
/** No ref matches, so git only hears the host's greeting. That is where a host refuses a token or a key. */
const NO_REFS = "refs/goalpost-none/*:refs/goalpost-none/*";
const RIGHTS = "On GitHub it needs Contents: write (a classic token: repo), and on Gitea write:repository.";

/**
 * What stands in the way of a push to `address`, with the fix, or undefined. It asks git, since a host's API gives the
 * rights of the token's owner, and not those of the token. Nothing is created.
 */
export async function whyNoPush(mirror: Mirror, address: string, git: GitSettings): Promise<string | undefined> {
  try {
    // After a greeting from a repository without any branch, git exits with 1.
    const options = { timeoutMs: TIMEOUT_MS, mayDiffer: true };
    await mirror.git(["push", "--dry-run", "--quiet", "--", address, NO_REFS], options);
    return undefined;
  } catch (error) {
    if (mirror.signal.aborted || !(error instanceof Refusal)) throw error;
    if (!(error instanceof GitFailure && error.isDenial))
      return `The right to push could not be checked: ${error.withoutChatFix}`;
    return whyNoToken(address, git) ?? describeDenial(address, error.said);
  }
}

/** Undefined if the address gets the token, or needs none. */
export function whyNoToken(address: string, { host, token }: GitSettings): string | undefined {
  if (!/^https?:/.test(address)) return undefined;
  const { origin } = new URL(address);
  const isOnHost = address.startsWith(`${host}/`);
  if (token && isOnHost) return undefined;
  if (token)
    return `Goalpost cannot ship there, since the token is sent only to ${host}. Use the ssh address, or set GOALPOST_GIT_HOST to ${origin}, with a token for that host.`;
  const settings = isOnHost ? "GOALPOST_GIT_TOKEN" : `GOALPOST_GIT_TOKEN, and GOALPOST_GIT_HOST to ${origin}`;
  return `Shipping will need a token. Run goalpost init, or set ${settings}. Then start Goalpost again.`;
}

function describeDenial(address: string, said: string): string {
  if (address.startsWith("git:")) return "Goalpost cannot ship to a git:// address. Use the https or ssh address.";
  const [who, fix] = /^https?:/.test(address)
    ? ["GOALPOST_GIT_TOKEN", RIGHTS]
    : ["the ssh key of the user that runs Goalpost", "Give that key the right to write, or use the https address."];
  return `Shipping will fail, since the host takes no push from ${who}. ${fix} Git said: ${said}.`;
}
