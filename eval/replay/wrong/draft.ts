import { fingerprint } from "../../../src/util/text.ts";
import type { Change } from "../change.ts";
import type { Edits } from "../history.ts";
import { isTestFile, languageOf } from "../languages/index.ts";
import { TestFile } from "./test-file.ts";

/** Wrong work that has not been tried against the gate yet. */
export interface Draft {
  how: string;
  /** The commit that the edits apply to. */
  base: string;
  edits: Edits;
}

/** An order that looks random, and is the same in every replay of this commit. */
export function shuffled<T>(items: T[], seed: string): T[] {
  const ranked = items.map((item, index) => ({ item, rank: fingerprint(`${seed} ${index}`) }));
  return ranked.sort((a, b) => (a.rank < b.rank ? -1 : 1)).map(({ item }) => item);
}

/** Those of `paths` that hold tests at that commit. */
export function* testFiles({ history }: Change, at: string, paths: string[]): Generator<TestFile> {
  for (const path of paths) {
    const language = languageOf(path);
    // Rust keeps tests beside the source.
    const text = language && (isTestFile(path) || path.endsWith(".rs")) && history.read(at, path);
    const file = language && text ? new TestFile(path, text, language) : undefined;
    if (file?.tests.length) yield file;
  }
}
