import { z } from "zod";
import type { GitSettings } from "../../settings/settings.ts";
import { clientOf } from "./connect.ts";
import { unlessMissing } from "./failures.ts";

const word = z.string().nullish();
/** GitHub has `name`, and Gitea `full_name`. */
const userSchema = z.object({ id: z.number(), login: z.string(), name: word, full_name: word, email: word });

/** Empty if the token is good, but may not read its own account, as a Gitea token without `read:user`. */
export interface Account {
  login?: string;
  /** As `Name <address>`, with an address by which the host ties a commit to the account. */
  author?: string;
}

/** Whose the token is. Undefined unless the host is a GitHub, Gitea or Forgejo. A bad token rejects with a 401. */
export async function accountOf(git: GitSettings, signal: AbortSignal): Promise<Account | undefined> {
  const client = await clientOf(git, signal);
  if (!client) return undefined;
  const user = await client.get("/user", userSchema).catch(unlessMissing);
  if (!user) return {};
  const { id, login } = user;
  const name = (user.name ?? user.full_name)?.replace(/[<>\s]+/g, " ").trim() || login;
  // GitHub refuses a push that would publish a private address, and always takes this one.
  const address = client.kind === "github" ? `${id}+${login}@users.noreply.${new URL(git.host).hostname}` : user.email;
  return { login, author: address ? `${name} <${address}>` : undefined };
}
