import { basename, relative } from "node:path";
import { isPlaceholder } from "../../util/passwords.ts";
import { spellingsOf } from "../../util/secrets.ts";
import { isEnvFile, isTemplateFile, isTestFile, secretsIn } from "../../workspace/secrets/env-file.ts";
import type { EnvFile } from "../../workspace/secrets/index.ts";
import type { Sign } from "./detect.ts";

/** Twice the size of the largest env file that is read. */
const LONGEST_COPY = 200_000;

/** Finds the secrets whose values are known: Goalpost's own, and those in the project's private env files. */
export function knownSecrets(
  own: readonly string[],
  files: readonly EnvFile[],
  root: string,
): (path: string, text: string) => Sign[] {
  const signsFor = (secret: string, reason: string, isOwn?: boolean): Sign[] =>
    spellingsOf(secret).map((spelling) => ({ reason, evidence: [spelling], isOwn }));
  const versions = files.flatMap(({ path, versions }) =>
    versions.map((text) => ({ name: relative(root, path), text })),
  );
  const sources = new Map(versions.flatMap(({ name, text }) => secretsIn(text).map((secret) => [secret, name])));
  const values = [
    ...own
      .filter((secret) => !isPlaceholder(secret))
      .flatMap((secret) => signsFor(secret, "holds one of Goalpost's own keys", true)),
    ...[...sources].flatMap(([secret, name]) => signsFor(secret, `holds a value from ${name}`)),
  ];
  const originals = versions.map(({ name, text }) => ({ name, lines: linesOf(text) }));
  return (path, text) => {
    const held = values.filter(({ evidence: [value = ""] }) => text.includes(value) || path.includes(value));
    if (isTemplateFile(basename(path)) || text.length > LONGEST_COPY) return held;
    const lines = linesOf(text);
    const copies = originals.flatMap(({ name, lines: original }) => {
      const evidence = [...original].filter((line) => lines.has(line));
      return evidence.length > Math.max(original.size, lines.size) / 2
        ? [{ reason: `is a copy of ${name}`, evidence }]
        : [];
    });
    const evidence = isEnvFile(basename(path)) && !isTestFile(basename(path)) ? secretsIn(text) : [];
    return [...copies, ...held, ...(evidence.length > 0 ? [{ reason: "is an env file with secrets", evidence }] : [])];
  };
}

/** The lines that say something: not comments, and not names without a value. */
function linesOf(text: string): Set<string> {
  const lines = text.split(/[\r\n]/).map((line) => line.trim());
  return new Set(lines.filter((line) => line && !line.startsWith("#") && !/^[\w ]+=$/.test(line)));
}
