import { protectedFiles } from "../../goal/changes.ts";
import type { Contract } from "../../goal/terms.ts";
import { code } from "../../util/markdown.ts";
import type { Checkpoints } from "../../workspace/types.ts";

/** A `protect:` pattern with a typo, or one for an ignored file, would otherwise guard nothing without a word. */
export async function warnOfUnmatched(
  checkpoints: Checkpoints,
  baseline: string,
  contract: Contract,
): Promise<string | undefined> {
  if (contract.protect.length === 0) return undefined;
  const files = await checkpoints.files(baseline);
  const unmatched = contract.protect.filter(
    (pattern) => !pattern.startsWith("!") && protectedFiles(files, { ...contract, protect: [pattern] }).length === 0,
  );
  if (unmatched.length === 0) return undefined;
  return `⚠ No file is protected by ${unmatched.map(code).join(", ")}: nothing matched when the goal began, and files \
that git ignored then cannot be protected. To correct it, give protect: again with all the paths (in a chat, after /goal edit).`;
}
