/** Matches `#[cfg(test)] mod tests {`. */
const TEST_MODULE = /^#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub )?mod \w+ \{/m;
/** Matches a closing brace at the margin that another item follows. A string's last line has no such sequel. */
const END_OF_MODULE = /^\}\r?\n(?=\s*^(?:#\[|\/\/|pub |fn |impl|mod |use ))/m;

/** Rust keeps a module's tests in its source file. Blank lines stand before `tests`, so that its line numbers hold. */
export function splitRust(text: string): { source: string; tests: string } {
  const start = text.search(TEST_MODULE);
  if (start < 0) return { source: text, tests: "" };
  const closing = END_OF_MODULE.exec(text.slice(start));
  const end = closing ? start + closing.index + closing[0].length : text.length;
  const above = text.slice(0, start);
  return { source: above + text.slice(end), tests: above.replace(/.+/g, "") + text.slice(start, end) };
}
