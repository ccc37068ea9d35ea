import type { Entry } from "../entry.ts";
import type { Printed, Reader } from "./reader.ts";

/** Matches `     Running unittests src/lib.rs (target/debug/deps/shop-1a2b3c4d5e6f7a8b)`. */
const PROGRAM = /^ +Running (unittests )?(\S+) \(.*\/([^/]+)-[\da-f]{16}\)$/;
/** Matches `   Doc-tests shop`. */
const DOCUMENTATION = /^ +Doc-tests (\S+)$/;
/** Matches `running 3 tests`. */
const START = /^running \d+ tests?$/;
/** Matches `test cart::adds - should panic ... ok`. */
const TEST = /^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\.(?: (.*))?$/;
/** Matches `ignored, too slow`. */
const RESULT = /^(ok|FAILED)$|^ignored(,|$)/;
/** Matches `src/lib.rs - Cart::add (line 5)`. */
const DOCTEST = /^(\S+) - (.*?) ?\(line \d+\)$/;
/** Matches "error: could not compile `shop` (test "cart") due to 1 previous error". */
const NOT_COMPILED = /^error: could not compile `([^`]+)`(?: \(test "([^"]+)"\))?/;

export class CargoReader implements Reader {
  private readonly entries: Entry[] = [];
  private program: string[] = [];
  /** Among the details, lines are what the tests printed. */
  private place: "outside" | "results" | "details" = "outside";
  /** What a test prints can come between its name and its result. */
  private running: string[] | undefined;

  read(line: string): boolean {
    if (this.place === "outside" || line.startsWith("error: test failed")) this.readHeading(line);
    else if (line.startsWith("test result: ")) this.leave();
    else if (line === "failures:" || line === "successes:") this.place = "details";
    else if (this.place === "results") this.readResult(line);
    return this.place !== "outside";
  }

  end(): Printed[] {
    this.crash();
    return [{ entries: this.entries }];
  }

  private readHeading(line: string): void {
    this.crash();
    const [, isUnit, file, crate = ""] = PROGRAM.exec(line) ?? [];
    if (file) this.program = isUnit ? [crate, file] : [file];
    const documented = DOCUMENTATION.exec(line)?.[1];
    if (documented) this.program = [documented.replaceAll("-", "_")];
    if (START.test(line)) this.place = "results";
    const [, broken, test] = NOT_COMPILED.exec(line) ?? [];
    if (broken)
      this.entries.push({ parts: [test ? `tests/${test}.rs` : broken.replaceAll("-", "_")], outcome: "unloaded" });
  }

  private readResult(line: string): void {
    const [, name, rest = line] = TEST.exec(line) ?? [];
    if (name) {
      const [, file, item = ""] = DOCTEST.exec(name) ?? [];
      this.running = [...this.program, ...(file ? [file, item, "doctest"] : name.split("::"))];
    }
    if (!this.running || !RESULT.test(rest)) return;
    this.entries.push({
      parts: this.running,
      outcome: rest === "ok" ? "passed" : rest === "FAILED" ? "failed" : "skipped",
    });
    this.running = undefined;
  }

  /** A program that ends without its summary has not run all its tests. */
  private crash(): void {
    if (this.place === "outside") return;
    this.entries.push({ parts: this.running ?? this.program, outcome: this.running ? "failed" : "unloaded" });
    this.leave();
  }

  private leave(): void {
    [this.place, this.running] = ["outside", undefined];
  }
}
