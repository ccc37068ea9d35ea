import { basename, extname } from "node:path";
import { lintSource } from "@secretlint/core";
import { secretLintProfiler } from "@secretlint/profiler";
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import { isPlaceholder, loginsIn } from "../../util/passwords.ts";
import { looksRandom } from "../../util/secrets.ts";

/** A reason not to push a file. */
export interface Sign {
  /** Follows the file's name, as in "holds a private key". It never quotes the secret. */
  reason: string;
  /** The texts that give the secret away. If the host has all of them already, the sign does not count. */
  evidence: string[];
  /** It is one of Goalpost's own secrets, which no answer lets through. */
  isOwn?: boolean;
}

// The profiler keeps every mark for good and searches them all for each new one, which a server cannot afford.
secretLintProfiler.mark = () => {};

/** Without the rule that obeys `secretlint-disable`, since the agent writes the comments. */
const RULES = rules
  .filter(({ meta }) => !meta.id.endsWith("filter-comments"))
  .map((rule) => ({ id: rule.meta.id, rule }));
/** Matches `id_ed25519` and `release.keystore`. Android's `debug.keystore` is the same for everyone. */
const KEY_FILE =
  /^(id_(rsa|dsa|ecdsa|ed25519)(_sk)?|\.(netrc|pgpass|git-credentials)|(master|production)\.key)$|(?<!^debug)\.(p12|pfx|jks|keystore|ppk|kdbx)$/i;
/** Matches the first line of a private key's body in PEM, PGP or age form, also inside a JSON string. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----([^-]{40}[^-]{0,8000})|(AGE-SECRET-KEY-1\w{58})/g;
/** Matches `localhost`, a service's name such as `db`, and the domains that are reserved for examples. */
const LOCAL_HOST =
  /^[\w-]*$|^(127\.|0\.0\.0\.0)|(^|\.)(example(\.\w+)?|test|invalid|localhost|local|docker\.internal)$/i;
const RANDOM_RUN = 8;

export function isKeyFile(path: string): boolean {
  return KEY_FILE.test(basename(path));
}

/** The secrets in `text` that can be told by their form. */
export async function detect(path: string, text: string): Promise<Sign[]> {
  // For a .p12 file, one rule would read `path` from this machine's disk.
  const ext = extname(path).replace(".p12", "");
  const { messages } = await lintSource({
    source: { content: text, filePath: path, ext, contentType: "text" },
    options: { config: { rules: RULES }, noPhysicFilePath: true },
  });
  const linted = messages.flatMap(({ ruleId, data = {}, range }): Sign[] => {
    const kind = ruleId.replace("@secretlint/secretlint-rule-", "");
    const quoted = Object.values(data).find((value) => typeof value === "string" && text.includes(value));
    const found = String(quoted ?? text.slice(...range));
    // Addresses are judged below, where those of every scheme are told from examples in one way.
    if (/basicauth|database/.test(kind) || (isPlaceholder(found) && !looksRandom(found, 2 * RANDOM_RUN))) return [];
    const isKey = kind === "privatekey" || kind === "gcp";
    return [{ reason: isKey ? "holds a private key" : `holds a key or token for ${kind}`, evidence: [found] }];
  });
  const keys = [...text.matchAll(PRIVATE_KEY)]
    .map(([, body = "", age]) => (age ? [age] : (body.match(/[\w+/]{40,}/g) ?? [])))
    .filter((lines) => lines.some((line) => looksRandom(line, RANDOM_RUN)))
    .map((evidence) => ({ reason: "holds a private key", evidence }));
  const logins = loginsIn(text)
    .filter(({ password, host }) => isRealLogin(password, host))
    .map(({ password }) => ({ reason: "holds an address with a password", evidence: [password] }));
  return [...linted, ...keys, ...logins];
}

/** A password for a local or made-up host counts only if it looks generated. */
function isRealLogin(password: string, host: string): boolean {
  if (password.length < 4 || isPlaceholder(password)) return false;
  return !LOCAL_HOST.test(host) || looksRandom(password, RANDOM_RUN);
}
