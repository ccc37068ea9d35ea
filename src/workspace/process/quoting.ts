/** One word for the shell, in which nothing expands or runs. */
export function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** A shell command that sets these variables. Unlike arguments to `env`, their values never show in `ps`. */
export function exported(variables: Record<string, string>): string {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${quoted(value)}`);
  return assignments.length > 0 ? `export ${assignments.join(" ")}` : ":";
}

/** A shell cannot pass on a variable with an odd name, or one that it keeps for itself. */
export function canExport(name: string): boolean {
  return (
    /^[a-z_]\w*$/i.test(name) && !/^(BASH\w*|SHELLOPTS|E?UID|PPID|GROUPS|OPTIND|RANDOM|SECONDS|LINENO)$/.test(name)
  );
}
