const SECRET_NAME = /key|token|secret|passw|auth|credential|cookie|webhook|(^|_)(pat|pass|jwt|dsn)$/i;
/** Matches `a1b2c3d4e5f6g7h8i9j0`: a long run of letters and digits, which paths and words do not have. */
const RANDOM_VALUE = /^(?=.*\d)(?=.*[a-z])[\w+=.-]*[a-z\d]{20}[\w+=.-]*$/i;
/** Matches `--token=value`, `TOKEN=value` or `Authorization: value`. */
const NAMED_ARGUMENT = /^([\w-]+)(?:=|:(?!\/\/) *)(.+)/;

export function looksSecret(name: string, value: string): boolean {
  return SECRET_NAME.test(name) || RANDOM_VALUE.test(value);
}

/** The values to mask in a server's entry, once its variables are filled in. */
export function secretsOf(
  server: { url: string; headers: Record<string, string> } | { args: string[]; env: Record<string, string> },
): string[] {
  const named =
    "url" in server
      ? [...Object.entries(server.headers), ...new URL(server.url).searchParams]
      : [...Object.entries(server.env), ...namedIn(server.args)];
  const addresses = "url" in server ? [server.url] : [...server.args, ...Object.values(server.env)];
  return [
    ...named.filter(([name]) => SECRET_NAME.test(name)).map(([, value]) => value.replace(/^(Bearer|Basic) +/i, "")),
    ...addresses.flatMap((address) => /:\/\/[^/:@]*:([^/@]+)@/.exec(address)?.[1] ?? []),
  ];
}

function namedIn(args: readonly string[]): [string, string][] {
  return args.flatMap((argument, index): [string, string][] => {
    const [, name, value] = NAMED_ARGUMENT.exec(argument) ?? [];
    if (name && value) return [[name, value]];
    const flag = args[index - 1];
    return flag && /^--[\w-]+$/.test(flag) && !argument.startsWith("-") ? [[flag, argument]] : [];
  });
}
