import { withoutColour } from "../../util/text.ts";
import type { Workspace } from "../../workspace/types.ts";
import type { Entry } from "./entry.ts";
import { readJunitFiles } from "./junit-files.ts";
import { toReport } from "./merge.ts";
import { readOutput } from "./output/index.ts";
import { readRecords } from "./records.ts";
import { withoutRepeats } from "./repeats.ts";
import type { TestReport } from "./report.ts";

/** Matches how a runner tells that it gave up: pytest, TAP, a panic in Go, and a crash of a test program of cargo's. */
const GAVE_UP =
  /^(!+ (stopping after|Interrupted|xdist)|Bail out!|panic: |fatal error: | *process didn't exit successfully: .*\(signal)/m;

/** What a finished run has left. */
interface Traces {
  workspace: Workspace;
  command: string;
  /** The folder that the hooks wrote to. */
  records: string;
  output: readonly Buffer[];
  /** `output` is only the start of what was printed. */
  isCut: boolean;
  /** When the run started, in nanoseconds by the file system's clock. */
  since: bigint;
  signal: AbortSignal;
}

/** Makes one report of the hooks' records, the output and the JUnit files. */
export async function collect(traces: Traces): Promise<TestReport | undefined> {
  const { workspace, command, records, output, isCut, since, signal } = traces;
  // Without bubblewrap, a copy's commands see this path and not `workspace.folder`.
  const realFolder = await workspace.resolve(".", "read");
  const roots = [realFolder, workspace.folder];
  const recorded = await readRecords(records, roots);
  const printed = withoutRepeats(await readOutput(output, signal), recorded);
  if (isCut && printed.length > 0) return undefined;
  const known: Entry[] = [...recorded, ...printed];
  const written = await readJunitFiles({ workspace, realFolder, command, since, isOnlySource: known.length === 0 });
  signal.throwIfAborted();
  const report = toReport([...known, ...written], roots);
  const hasFailures = report && (report.unloaded.length > 0 || Object.values(report.tests).includes("failed"));
  const isCutShort = hasFailures && GAVE_UP.test(withoutColour(Buffer.concat(output).toString()));
  return isCutShort ? { ...report, isCutShort } : report;
}
