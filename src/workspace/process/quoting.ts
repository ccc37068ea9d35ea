/** One word for the shell, in which nothing expands or runs. */
export function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
