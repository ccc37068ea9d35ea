import type { Parts } from "../gateway/parts.ts";
import type { Offer } from "./calls.ts";

export function offerOf({ settings: { agents, git }, models }: Parts): Offer {
  return { agents, models: [...models.keys()], gitAccess: `${git.host} ${git.token ? "with" : "without"} a token` };
}
