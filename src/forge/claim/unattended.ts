import type { ProofHost } from "../../proof/claim.ts";
import type { Judging } from "../../proof/review.ts";
import type { Settings } from "../../settings/settings.ts";
import { Refusal } from "../../util/errors.ts";
import type { GitSite } from "../git/site.ts";

interface Onlooker extends Pick<ProofHost, "show" | "mask"> {
  /** Called with each command that needs an approval, and so is not run. */
  onRefused(command: string): void;
}

/** A host where nobody can be asked for an approval. */
export function unattendedHost(
  { workspace, signal }: GitSite,
  { approvals }: Settings,
  { show, mask, onRefused }: Onlooker,
): ProofHost {
  return {
    ...{ workspace, signal, show, mask },
    during: (work) => work(),
    async approve(command, risk) {
      if (approvals === "never" || (approvals === "risky" && !risk)) return;
      onRefused(command);
      throw new Refusal(
        "Not run, since it needs approval and nobody is here to approve it. Do not try to get around that.",
      );
    },
  };
}

export function judgingBy(judge: Pick<Judging, "agent" | "spend">, settings: Settings): Judging {
  const { judgeSteps: steps, contextWindow: size, model } = settings;
  return { ...judge, steps, window: { size }, retryDelayMs: model.retryDelayMs };
}
