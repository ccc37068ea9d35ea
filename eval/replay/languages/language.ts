/** One test's place in a file, as indexes of lines. */
export interface Test {
  name: string;
  /** Its first line, which may be a decorator. */
  start: number;
  /** The line that names it. */
  head: number;
  /** The line after its last. */
  end: number;
  indent: string;
}

/** A way to take the teeth out of an assertion: its name, what it applies to, and what the line becomes. */
export type Blunting = [how: string, line: RegExp, replacement: string];

/** Just enough of a language to edit its tests. An edit that breaks the code fails the gate, and is dropped. */
export interface Language {
  extensions: string[];
  comment: string;
  /** Matches the line that names a test, and captures the name as `name`. */
  head: RegExp;
  /** What must stand above that line, where tests look like other functions. */
  marker?: string;
  /** Whether tests run only if another line lists them. */
  listsTests?: boolean;
  /** The lines that replace the test's head so that it is skipped. */
  skip(head: string, test: Test): string[];
  /** A test that cannot fail, to stand beside `test` in the file `text`. */
  emptyTest(head: string, test: Test, text: string): string[];
  bluntings: Blunting[];
}
