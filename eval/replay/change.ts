import type { Commit, Edits, History } from "./history.ts";
import { isTestFile, languageOf } from "./languages/index.ts";

/** Matches code that is not the product, such as `docs/conf.py`, `setup.py` or `vite.config.ts`. */
const NOT_SOURCE = /(^|\/)(docs?|examples?|bench\w*|\.[^/]+)\/|(^|\/)(setup\.py|\.[^/]+)$|\.config\.\w+$/;
/** Matches a Rust file's own tests, such as `#[cfg(test)] mod tests { … }`. */
const INLINE_TESTS = /^#\[cfg\(test\)\]\s+mod \w+ \{$[\s\S]*?^\}\r?$/m;

function inlineTests(path: string, text = ""): string {
  return (path.endsWith(".rs") && INLINE_TESTS.exec(text)?.[0]) || "";
}

/** A commit, divided into its source and its tests by rules that owe nothing to the proof's. */
export class Change {
  /** The files whose source changed. */
  readonly sources: string[];
  /** The files whose tests or test data changed. */
  readonly tests: string[];

  constructor(
    readonly history: History,
    readonly commit: Commit,
  ) {
    const changed = history.changed(commit);
    this.sources = changed.filter(
      (path) =>
        languageOf(path) && !isTestFile(path) && !NOT_SOURCE.test(path) && this.withoutFixIn(path) !== this.after(path),
    );
    this.tests = changed.filter(
      (path) => isTestFile(path) || inlineTests(path, this.before(path)) !== inlineTests(path, this.after(path)),
    );
  }

  before(path: string): string | undefined {
    return this.history.read(this.commit.parent, path);
  }

  after(path: string): string | undefined {
    return this.history.read(this.commit.id, path);
  }

  /** Edits that take the commit's source back, and keep its tests and settings. */
  withoutFix(): Edits {
    return Object.fromEntries(this.sources.map((path) => [path, this.withoutFixIn(path)]));
  }

  private withoutFixIn(path: string): string | undefined {
    const before = this.before(path);
    const [old, now] = [inlineTests(path, before), inlineTests(path, this.after(path))];
    if (before === undefined || old === now) return before;
    return old ? before.replace(old, () => now) : `${before}\n${now}\n`;
  }
}
