import { Refusal } from "../util/errors.ts";
import type { RepoContext } from "./git/site.ts";
import type { Forge } from "./hosts/forge.ts";

type Asking = Pick<RepoContext, "chat" | "signal"> & { repository: { address: string } };

/** Starts each comment of Goalpost's, since a host shows it as written by the token's owner. */
export const OWN_COMMENT = "<!-- goalpost ";

/** Resolves to undefined unless the repository is on the configured GitHub or Gitea. */
export async function forgeOf({ chat, repository, signal }: Asking): Promise<Forge | undefined> {
  return (await import("./hosts/index.ts")).forgeAt(repository.address, chat.settings.git, signal);
}

/** `otherwise` tells the user what to do with another host. */
export async function requireForge(context: Asking, otherwise: string): Promise<Forge> {
  const forge = await forgeOf(context);
  if (forge) return forge;
  throw new Refusal(
    `Issues and pull requests can be read only from a GitHub or Gitea at GOALPOST_GIT_HOST. ${otherwise}`,
  );
}
