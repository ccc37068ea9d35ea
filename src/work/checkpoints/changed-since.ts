import type { Checkpoints } from "../../workspace/checkpoints/types.ts";

/** The files that differ from this snapshot now. Empty if the comparison fails, since it only adds a remark. */
export async function changedSince(
  checkpoints: Checkpoints,
  snapshot: string,
  signal?: AbortSignal,
): Promise<string[]> {
  const changes = await checkpoints
    .snapshot(signal)
    .then((now) => checkpoints.changes(snapshot, now))
    .catch(() => []);
  return changes.map(({ path }) => path);
}
