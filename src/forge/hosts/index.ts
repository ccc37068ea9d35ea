import type { GitSettings } from "../../settings/settings.ts";
import { parseRemote } from "../address.ts";
import type { Forge } from "./forge.ts";

/** Resolves to undefined unless the repository is on the configured host, and that is a GitHub, Gitea or Forgejo. */
export async function forgeAt(address: string, git: GitSettings, signal: AbortSignal): Promise<Forge | undefined> {
  const { onHost } = parseRemote(address, git);
  if (!onHost) return undefined;
  // Octokit is loaded only here, so that a chat without a repository does not pay for it.
  const { connect } = await import("./connect.ts");
  return connect(onHost, git, signal);
}
