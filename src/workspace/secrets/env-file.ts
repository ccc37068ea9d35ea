import { unescape as percentDecode } from "node:querystring";
import { isPlaceholder, passwordsOf } from "../../util/passwords.ts";
import { ANCHOR_LENGTH, looksRandom } from "../../util/secrets.ts";

/** Matches `.env`, `.env.local`, `.envrc`, `production.env` and Cloudflare's `.dev.vars`. */
const ENV_FILE = /^\.env(rc)?([._-].*)?$|\.env$|^\.dev\.vars$/i;
/** Matches `.env.example`. */
const TEMPLATE_FILE = /(^|[._-])(example|sample|template|tmpl|tpl|dist|defaults?|schema)s?([._-]|$)/i;
/** Matches `.env.test` and `ci.env`, which projects commit with made-up values. */
const TEST_FILE = /(^|[._-])(test|testing|ci|e2e)(\.env)?$/i;
/** Matches `export NAME="a value"`, where quotes may span lines. An old key is often kept behind a `#`. */
const ASSIGNMENT =
  /^[ \t#]*(?:export[ \t]+)?([\w.-]+)[ \t]*(?:=|: )[ \t]*(?:"((?:\\[\s\S]|[^"\\])*)"|'([^']*)'|`([^`]*)`|(.*))/gm;
/** Matches `DB_PASSWORD`, whose value is secret even if it is a plain word. */
const PASSWORD_NAME = /(secret|passw(or)?d|passphrase|(^|_)(pass|pwd?))(_?\d+)?$/i;
/** Matches `API_KEY`, but also `CACHE_KEY`, so a plain word under such a name is not taken for a secret. */
const KEY_NAME = /secret|passw|credential|private|(key|token)s?(_|$)|(^|_)(auth|pat|jwt|salt|pepper|cookie)(_|$)/i;
/** Matches `JWT_KEY_PATH` and `NEXT_PUBLIC_KEY`, which describe a secret or are meant to be seen. */
const OPEN_NAME =
  /public|publishable|_(path|file|dir|name|user|username|host|domain|email|region|type|algorithm|header|prefix|ttl|length|id|sha|commit|version|model|issuer|audience|scopes?|expir\w+)$/i;
/** Matches `https://host/path` and `./folder/file`. */
const LOCATION = /^([a-z][\w+.:-]*:\/\/|[.~]{1,2}\/|\/[a-z]+\/)/;
/** Matches `a-plain.name`, `3000` and `15min`. */
const PLAIN = /^([a-z]{1,15}([_.:, -]+|$)){1,3}$|^\d{1,7}[a-z]{0,7}$/i;
const RANDOM_RUN = 16;

export function isEnvFile(name: string): boolean {
  return ENV_FILE.test(name) && !isTemplateFile(name);
}

export function isTestFile(name: string): boolean {
  return TEST_FILE.test(name);
}

export function isTemplateFile(name: string): boolean {
  return TEMPLATE_FILE.test(name);
}

/** The secret values in an env file. A value of several lines also counts line by line, as a diff shows it. */
export function secretsIn(text: string): string[] {
  const entries = [...text.matchAll(ASSIGNMENT)].map(([, name = "", double, single, ticked, bare = ""]) => {
    const written = double ?? single ?? ticked ?? bare.replace(/(^|\s)#.*/, "").trim();
    const meant = double?.replace(/\\([\s\S])/g, (_, escaped) => (escaped === "n" ? "\n" : escaped));
    return { name, written, meant: meant ?? written };
  });
  // A local database often has the project's name as its user, its name and its password.
  const names = new Set(
    entries.filter(({ name }) => OPEN_NAME.test(name) || /_(db|database)$/i.test(name)).map(({ meant }) => meant),
  );
  const secrets = entries.flatMap(({ name, written, meant }) => {
    const passwords = passwordsOf(meant).filter((each) => !meant.includes(`//${each}:`) && !meant.endsWith(`/${each}`));
    const inAddress = passwords.flatMap((password) => [password, percentDecode(password)]);
    if (OPEN_NAME.test(name)) return inAddress;
    // A webhook's address has its key in the path. The rest of an address is not secret.
    if (LOCATION.test(meant))
      return [
        ...inAddress,
        ...meant.split(/[/?&=:@]/).filter((part) => !part.includes(".") && looksRandom(part, RANDOM_RUN)),
      ];
    const isSecret =
      PASSWORD_NAME.test(name) || (KEY_NAME.test(name) && !PLAIN.test(meant)) || looksRandom(meant, RANDOM_RUN);
    const lines = meant.split(/\n|\\n/).filter((line) => looksRandom(line, ANCHOR_LENGTH) || !/^-----|[":]/.test(line));
    return isSecret ? [...inAddress, written, meant, ...lines.map((line) => line.trim())] : inAddress;
  });
  const isOrdinary = (value: string): boolean =>
    value.length < ANCHOR_LENGTH || (!looksRandom(value, RANDOM_RUN) && (isPlaceholder(value) || names.has(value)));
  return [...new Set(secrets)].filter((value) => !isOrdinary(value));
}
