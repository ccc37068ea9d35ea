import { MASKED } from "./secrets.ts";

/** Every pattern has the text before the password as its first group, and the password as its second. */
const IN_ADDRESS: readonly RegExp[] = [
  // Matches `://user:password` before `@host`. A password may hold an `@` or a `/`, and a port is no password.
  /(:\/\/[^\s/:"'`<>[]{0,200}:)(?!\d{1,5}[/?,])([^\s/"`]{1,500}(?=@)|[^\s@"'`]{1,500}(?=@))/g,
  // Matches `:password` before `@tcp(`, in the addresses of Go's MySQL driver.
  /(\w:)([^\s:"`]{1,200})(?=@(?:tcp|unix)\()/g,
  // Matches `jdbc:oracle:thin:user/password` before `@host`.
  /(jdbc:oracle:\w{1,10}:\w{1,100}\/)([^\s@]{1,200})(?=@)/g,
];
/** These match what is left of a password when a cut takes the `@` or the `://`. */
const IN_CUT_ADDRESS: readonly RegExp[] = [
  /(:\/\/[^\s/:"'`<>[]{0,200}:)(?!\d{1,5}\W)([^\s/@"`…]{1,500})(?=…|\n\[…)/g,
  /((?:…|\.log\]\n)(?:\/{0,2}[^\s/:@…]{0,200}:)?)([^\s/:@"`…]{1,500})(?=@\w)/g,
];
/** Matches `?password=value&`, `;Pwd={a value};`, ` password='a value'` and `PGPASSWORD=value`. */
const IN_SETTING =
  /(passw(?:or)?d=|[?&;] ?(?:pwd|pass)=)("(?![\s+,;)])[^"\n]{1,200}"|'(?![\s+,;)])[^'\n]{1,200}'|\{[^}\n]{1,200}\}|(?!\\?["'])[^\s&;"'`=][^\s&;"'`]{0,500})/gi;
/** Matches the start of `${NAME}`, `$NAME`, `{name}`, `%s` or `<password>`, which a program or a reader fills in. */
const TEMPLATE =
  /^["']?(\$[{(]|\$([A-Z_]+|[a-z_]+|\d)["']?$|#?\{(\{|[\w.]*(\}|$|\(|\[))|%(s$|\(|\w+%$)|<[\w -]+>|(\\?\*)+$)/;
/** Matches a variable in code, such as the `form.password,` of `connect(password=form.password, …)`. */
const ARGUMENT = /^([a-z_][\w.]*[._](password|hash)|password\d?[,)]|[a-z_.]+[([]|None\b)/;
/** Matches a name without digits that ends an argument, such as the `settings.DB_PASS,` or `newPassword)` of a call. */
const NAMED_ARGUMENT = /^[a-z_.]*(pw|pwd|pass|passw(or)?d|secret)[a-z_]*[,)]+:?$/i;
/** Matches the values that examples and local set-ups use, such as `changeme` and `your-api-key`. */
const PLACEHOLDER =
  /^(.)\1*$|^((my|the|a|db|dev|test|local|super|top|some|not|secret|password|passwd|pass|pwd|pw|key|token|api|user|name|admin|root|guest|postgres|postgresql|mysql|mariadb|mongo|redis|rabbitmq|minio|docker|development|testing|staging|production|localhost|default|true|false|null|none|undefined|disabled|enabled|required|foo|bar|baz|123|1234|12345|123456|12345678)[\W_]?){1,4}$|change.?(me|this|it)|replace.?(me|this|with)|example|placeholder|dummy|redacted|xxxx|\.{3}|(^|[\W_])your[\W_]|[\W_]here$/i;

/** Masks the password of every address and connection string. Each pattern has bounds, so the time is linear. */
export function maskPasswords(text: string): string {
  const hide = (whole: string, before: string, password: string): string =>
    TEMPLATE.test(password) ? whole : before + MASKED;
  const patterns = [...(text.includes("@") ? IN_ADDRESS : []), ...(text.includes("…") ? IN_CUT_ADDRESS : [])];
  return patterns
    .reduce((masked, pattern) => masked.replace(pattern, hide), text)
    .replace(IN_SETTING, (whole, before, password, at, all) =>
      (ARGUMENT.test(password) || NAMED_ARGUMENT.test(password)) && !/[?&;]/.test(all[at - 1] + before)
        ? whole
        : hide(whole, before, password),
    );
}

/** The passwords of the addresses in `text`, each with the host that it is for. */
export function loginsIn(text: string): { password: string; host: string }[] {
  return (text.includes("@") ? IN_ADDRESS : [])
    .flatMap((pattern) => [...text.matchAll(pattern)])
    .map(({ 0: whole, 2: password = "", index }) => {
      const rest = text.slice(index + whole.length, index + whole.length + 256);
      return { password, host: /^@(?:tcp\(|\/\/)?([\w.-]*)/.exec(rest)?.[1] ?? "" };
    });
}

/** The passwords in a value that is an address or a connection string. */
export function passwordsOf(value: string): string[] {
  const settings = [...value.matchAll(IN_SETTING)].map(([, , password = ""]) => password.replace(/^["'{]|["'}]$/g, ""));
  return [...loginsIn(value).map(({ password }) => password), ...settings];
}

/** Whether a value only stands where a secret would. */
export function isPlaceholder(value: string): boolean {
  return TEMPLATE.test(value) || PLACEHOLDER.test(value.replace(/%[\da-f]{2}/gi, "-"));
}
