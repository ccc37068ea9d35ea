import type { Entry } from "../entry.ts";
import type { Printed, Reader } from "./reader.ts";

/** Matches `2/3 Test #2: adds ......***Failed    0.01 sec`. */
const RESULT = /^ *(?:\d+\/\d+ )?Test +#\d+: (.+?) \.+(?: {3}|\*{3})([A-Z].*) sec$/;
/** Matches `67% tests passed, 1 tests failed out of 3`. */
const END = /^\d+% tests passed|^No tests were found/;

export class CtestReader implements Reader {
  private readonly entries: Entry[] = [];
  /** ctest shows a test's own output only when it fails, so names from there would come and go. */
  private isInside = false;

  read(line: string): boolean {
    if (line.startsWith("Test project ")) this.isInside = true;
    else if (END.test(line)) this.isInside = false;
    const [, name, status = ""] = (this.isInside && RESULT.exec(line)) || [];
    if (name) this.entries.push({ parts: [name], outcome: outcomeOf(status) });
    return this.isInside;
  }

  end(): Printed[] {
    return [{ entries: this.entries }];
  }
}

function outcomeOf(status: string): Entry["outcome"] {
  if (status.startsWith("Passed")) return "passed";
  if (status.startsWith("Skipped") || status.includes("(Disabled)")) return "skipped";
  // Its program was not built, or its fixture failed.
  return status.startsWith("Not Run") ? "unloaded" : "failed";
}
