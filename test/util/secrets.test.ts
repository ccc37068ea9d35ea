import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createLog } from "../../src/util/log.ts";
import { literal } from "../../src/util/markdown.ts";
import { maskPasswords } from "../../src/util/passwords.ts";
import { createMask } from "../../src/util/secrets.ts";
import { head, tail } from "../../src/util/text.ts";
import { capOutput } from "../../src/workspace/process/output.ts";
import { secretsIn } from "../../src/workspace/secrets/env-file.ts";
import { Secrets } from "../../src/workspace/secrets/index.ts";
import { madeUp, privateKey } from "../support/forge/keys.ts";
import { temporaryFolder, write } from "../workspace/setup.ts";

test.each([
  ["postgres://u:§@h/db", "p"],
  ["redis://:§@cache:6379/0", "hunter2"],
  ["https://ada:§@host/@scope/name", "p@ss:w0rd"],
  ["amqp://ada@corp:§@host", "ab/cd+ef="],
  ["mongodb+srv://u:§@a.net,b.net/x", "%40it's"],
  ["mysql://root:§@db", "123456"],
  ['{"url":"postgres://u:§@h","mail":"a@b.c"}', "$ecret1"],
  ["ada:§@tcp(db:3306)/shop", "hunter2"],
  ["jdbc:oracle:thin:scott/§@db:1521", "tiger"],
  ["jdbc:postgresql://h/db?user=u&password=§&ssl=true", "hunter2"],
  ["jdbc:sqlserver://h;user=sa;password=§;encrypt=true", "{a;b c}"],
  ["Server=h; Uid=sa; Pwd=§;", "hunter2"],
  ["host=h password=§ dbname=shop", "'two words'"],
  ["PGPASSWORD=§ psql", "hunter2"],
  ["cannot reach postgres://u:§…", "hunt"],
  ["…§@db.internal:5432", "ter2"],
])("the password in %s is masked", (text, password) => {
  const masked = text.replace("§", "[secret]");
  expect(maskPasswords(text.replace("§", () => password))).toBe(masked);
  expect(maskPasswords(masked)).toBe(masked);
});

test.each([
  "http://localhost:3000/@vite/client and http://[::1]:80/@me",
  "ssh://git@github.com:22/ada/shop and git@github.com:ada/shop",
  '["http://a:80","bob@example.com"]',
  "postgres://$USER:$PASSWORD@db and postgres://{user}:{password}@db and postgres://%s:%s@db",
  "connect(host=host, password=config.password, port=5432)",
  "connect(user=u, password=pw) or User(password=settings.DB_PASSWORD, x=1)",
  'url + "?password=" + password + "&x=1"',
  "if (password==given) PWD=/home/ada",
  "<Login password={password} /> at http://localhost:30…",
])("%s stays as it is", (text) => expect(maskPasswords(text)).toBe(text));

test("no cut leaves more than five characters of a secret", () => {
  const secret = `pass_${madeUp(30)}`;
  const mask = createMask([secret]);
  const parts = [...secret.slice(5)].map((_, at) => secret.slice(at, at + 6));
  const folder = temporaryFolder();
  for (let at = 2; at < secret.length; at++) {
    const long = `${" ".repeat(4000 - at)}${secret}${" ".repeat(9000)}${secret}${" ".repeat(7700 - at)}`;
    for (const cut of [head(secret, at), tail(secret, at), capOutput(long, folder)])
      expect(parts.filter((part) => mask(cut).includes(part))).toEqual([]);
  }
  expect(mask(`${secret.slice(0, 20)}\nnext`)).toBe("[secret]\nnext");
});

test("a secret is masked in each spelling, and the words that it begins with are not", () => {
  const [secret, longer] = ['development*"key" 1', "development-key-12"];
  const mask = createMask([secret, longer, longer.slice(0, -1)]);
  const spellings = [secret, encodeURIComponent(secret), literal(secret), JSON.stringify(secret).slice(1, -1), longer];
  expect(spellings.map(mask)).toEqual(spellings.map(() => "[secret]"));
  expect(mask("NODE_ENV=development\n")).toBe("NODE_ENV=development\n");
});

test.each([
  ["export API_KEY='§' # live", madeUp()],
  ['DB_PASSWORD = "§"', "correct horse #1"],
  ["SMTP_PASS=§ # comment", "sunshine"],
  ["# OLD_TOKEN=§", madeUp(12)],
  ["ANYTHING=§", madeUp()],
  ["DATABASE_URL=postgres://shop:§@localhost/shop", "hunter22"],
  ["HOOK=https://hooks.example.com/services/§", madeUp()],
  ["SESSION_SECRET=§", "пароль-секрет"],
])("the secret in %s is found", (line, secret) =>
  expect(secretsIn(`A=1\n${line.replace("§", secret)}\nB=2`)).toEqual([secret]),
);

test("ordinary values are no secrets", () => {
  const lines = `NODE_ENV=development HOST=localhost PORT=3000 AUTH_PROVIDER=google CACHE_KEY=user-sessions
    JWT_KEY_PATH=keys/jwt.pem TOKEN_TTL=86400000 API_KEY=your-api-key-here SECRET_KEY=changethis PGPASSWORD=postgres
    POSTGRES_DB=bookshop POSTGRES_PASSWORD=bookshop AUTH_URL=http://localhost:3000/auth NEXT_PUBLIC_KEY=${madeUp()}
    DB=postgres://library:library@db/x MODEL=claude-3-5-sonnet-20241022 PASSWORD=$OTHER_PASSWORD MAX_TOKENS=100000`;
  expect(secretsIn(lines.replace(/\s+/g, "\n"))).toEqual([]);
});

test("the values of env files stay masked after the files change or go, and after a restart", async () => {
  const [data, project] = [temporaryFolder(), temporaryFolder()];
  const [first, second, nested, sample, key] = [madeUp(), madeUp(), madeUp(), madeUp(), privateKey()];
  write(project, {
    ".env": `\ufeffTOKEN=${first}\r\nKEY="${key.replaceAll("\n", "\r\n")}"\r\n`,
    "apps/web/.env.local": `TOKEN=${nested}`,
    ".env.example": `TOKEN=${sample}`,
  });
  const secrets = new Secrets(data, []);
  await secrets.learn(project);
  write(project, { ".env": `TOKEN=${second}` });
  rmSync(join(project, "apps"), { recursive: true });
  await secrets.learn(project);
  for (const { mask, maskOwn } of [secrets, new Secrets(data, [])]) {
    expect([first, second, nested, sample].map(mask)).toEqual(["[secret]", "[secret]", "[secret]", sample]);
    expect(mask(key.replace(/^/gm, "+"))).not.toMatch(/\w{10}/);
    expect(maskOwn(first)).toBe(first);
  }
});

test("a masked log line is still JSON", () => {
  let line = "";
  const stderr = { write: (text: string) => (line += text) };
  createLog("info", maskPasswords, false, { stderr, stdout: stderr } as never).info({ dsn: 'a "h?password=x1"' }, "Hi");
  expect(JSON.parse(line)).toMatchObject({ dsn: 'a "h?password=[secret]"', msg: "Hi" });
});
