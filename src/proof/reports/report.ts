export type Outcome = "passed" | "failed" | "skipped";

/** What the test runners behind one command reported. */
export interface TestReport {
  /** By full name, such as `test/cart.test.js > total > counts quantities`. A name is the same in every run. */
  tests: Record<string, Outcome>;
  /** The files or packages whose tests could not be loaded or compiled. They are not among `tests`. */
  unloaded: string[];
  /** A runner has said that it gave up before its last test. */
  isCutShort?: boolean;
}
