import { lstatSync, mkdirSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, Refusal } from "../../util/errors.ts";
import { randomId } from "../../util/text.ts";
import { ensureRealFolder } from "../../workspace/paths.ts";
import type { Workspace } from "../../workspace/types.ts";
import { TooLarge } from "./entry.ts";
import { installHooks } from "./hooks/install.ts";
import type { TestReport } from "./report.ts";

const MAX_OUTPUT_BYTES = 32 * 2 ** 20;

/** Keeps what one command prints, and what the hooks in its runners write. */
export interface Recording {
  variables: Record<string, string>;
  add(chunk: Buffer): void;
  /** Forgets all that came before. */
  restart(): void;
  read(signal: AbortSignal): Promise<TestReport | undefined>;
  discard(): Promise<void>;
}

/** Undefined if the scratchpad cannot be written, as on a full disk. The command must still run then. */
export async function startRecording(
  workspace: Workspace,
  command: string,
  given: Record<string, string> = {},
): Promise<Recording | undefined> {
  const name = `tests-${randomId()}`;
  // Commands cannot write in the output folder, so none can delete a hook that its next program must load.
  const outputFolder = join(workspace.scratchpad, "output");
  const [hooks, records] = [join(outputFolder, name), join(workspace.scratchpad, `.${name}`)];
  let chunks: Buffer[] = [];
  let bytes = 0;
  let since: bigint | undefined;

  const restart = (): void => {
    [chunks, bytes, since] = [[], 0, undefined];
    try {
      rmSync(records, { recursive: true, force: true });
      mkdirSync(records);
      // Files are dated by a coarser clock than `Date.now()`, so the start is read from a file too.
      since = lstatSync(records, { bigint: true }).ctimeNs;
    } catch {
      // Without `since` nothing is read, so an earlier run's records cannot count.
    }
  };
  const add = (chunk: Buffer): void => {
    bytes += chunk.length;
    if (bytes <= MAX_OUTPUT_BYTES) chunks.push(Buffer.from(chunk));
  };
  const read = async (signal: AbortSignal): Promise<TestReport | undefined> => {
    if (since === undefined) return undefined;
    const { collect } = await import("./collect.ts");
    const isCut = bytes > MAX_OUTPUT_BYTES;
    return collect({ workspace, command, records, output: chunks, isCut, since, signal }).catch(unlessUnreadable);
  };
  const discard = async (): Promise<void> => {
    await Promise.allSettled([hooks, records].map((folder) => rm(folder, { recursive: true, force: true })));
  };

  try {
    for (const folder of [workspace.scratchpad, outputFolder]) ensureRealFolder(folder);
    const variables = await installHooks({ folder: workspace.folder, command, given, hooks, records });
    restart();
    return { variables, add, restart, read, discard };
  } catch (error) {
    await discard();
    return unlessUnreadable(error);
  }
}

/** A command can leave anything in its folders, and that must not end the run with an error. */
function unlessUnreadable(error: unknown): undefined {
  if (error instanceof TooLarge || error instanceof Refusal || typeof codeOf(error) === "string") return undefined;
  throw error;
}
