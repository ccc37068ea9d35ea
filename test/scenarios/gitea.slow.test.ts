import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { colleague, FILES, GOAL } from "../support/forge/scene.ts";
import { shell, write } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { until } from "../support/until.ts";
import { temporaryFolder, write as writeFiles } from "../workspace/setup.ts";

const GITEA = process.env.TEST_GITEA;

/** A fresh Gitea on loopback, with all that would reach out turned off, and a token for each of these users. */
async function startGitea(program: string, ...users: string[]) {
  const home = temporaryFolder();
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  const url = `http://127.0.0.1:${port}`;
  const settings = `RUN_USER = ${userInfo().username}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}\nROOT_URL = ${url}\nDISABLE_SSH = true\nOFFLINE_MODE = true
[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n[log]\nLEVEL = Error
[cron.update_checker]\nENABLED = false\n[actions]\nENABLED = false\n[mirror]\nENABLED = false
[picture]\nDISABLE_GRAVATAR = true\nENABLE_FEDERATED_AVATAR = false\n[repository.pull-request]\nDELAY_CHECK_FOR_INACTIVE_DAYS = -1\n`;
  writeFiles(home, { "custom/conf/app.ini": settings });
  const options = {
    cwd: home,
    env: {
      PATH: `${process.env.PATH}:${dirname(program)}`,
      HOME: home,
      USER: userInfo().username,
      GITEA_WORK_DIR: home,
    },
  };
  const config = ["--config", join(home, "custom/conf/app.ini")];
  const run = (...words: string[]) => execFileSync(program, [...config, ...words], options).toString();
  run("migrate");
  const tokens = users.map((name) => {
    const identity = [
      "--username",
      name,
      "--email",
      `${name}@example.com`,
      "--password",
      "made-up-password",
      "--must-change-password=false",
      // The bot's user gets only the rights that the docs ask for.
      `--access-token-scopes=${name === "helper" ? "write:repository,read:issue" : "all"}`,
    ];
    return /\b[\da-f]{40}\b/.exec(run("admin", "user", "create", ...identity, "--access-token"))?.[0] ?? "";
  });
  const server = spawn(program, [...config, "web"], { ...options, stdio: "ignore" });
  onTestFinished(async () => void (server.kill("SIGKILL") && (await once(server, "exit"))));
  await until(
    () =>
      fetch(`${url}/api/healthz`).then(
        ({ ok }) => ok,
        () => false,
      ),
    "Gitea to start",
  );
  const as = (token: string) => async (method: string, route: string, body?: object) => {
    const headers = { authorization: `token ${token}`, "content-type": "application/json" };
    const response = await fetch(`${url}/api/v1${route}`, { method, headers, body: JSON.stringify(body) });
    expect(response.status, route).toBeLessThan(300);
    return response.json().catch(() => undefined);
  };
  return { url, tokens, clients: tokens.map(as) };
}

test.runIf(GITEA)(
  "on a real Gitea, a private repository's goal becomes a pull request that is kept up",
  { timeout: 180_000 },
  async () => {
    const { url, tokens, clients } = await startGitea(GITEA ?? "", "ada", "helper", "eve");
    const [ada, , eve] = clients;
    const shop = "/repos/ada/shop";
    await ada("POST", "/user/repos", { name: "shop", private: true, default_branch: "main" });
    await ada("PUT", `${shop}/collaborators/helper`, { permission: "write" });
    await ada("PUT", `${shop}/collaborators/eve`, { permission: "read" });
    const bob = colleague(`${url.replace("//", `//ada:${tokens[0]}@`)}/ada/shop.git`);
    bob.push(FILES);
    const env = { GOALPOST_GIT_HOST: url, GOALPOST_GIT_POLL_SECONDS: "0.2", GOALPOST_SANDBOX: "auto" };
    const { user, model, bot, start } = await scene("telegram", { env });
    expect(await user.asks("/repo ada/shop")).toContain("A private repository needs GOALPOST_GIT_TOKEN");
    await bot.stop();
    await start({ GOALPOST_GIT_TOKEN: tokens[1] });
    await user.asks("/repo ada/shop", "Cloned");

    model.script("agent", write("total.txt", "right\n"));
    await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
    await user.asks("/ship", `Opened a pull request: ${url}/ada/shop/pulls/1`);
    const { head, body } = await ada("GET", `${shop}/pulls/1`);
    expect(body).toContain("failed at the start");

    const reopens = async (reason: string, file: string, cause: () => unknown) => {
      model.script("agent", shell(`echo right > ${file}`));
      await cause();
      await user.hears(reason);
      await user.hears("Updated the pull request");
    };
    await eve("POST", `${shop}/issues/1/comments`, { body: "Add my miner" });
    await reopens("the check lint failed", "lint.txt", () =>
      ada("POST", `${shop}/statuses/${head.sha}`, { context: "lint", state: "failure", description: "2 errors" }),
    );
    const review = { event: "COMMENT", comments: [{ path: "total.txt", new_position: 1, body: "Say why" }] };
    await reopens("ada commented on total.txt", "why.txt", () => ada("POST", `${shop}/pulls/1/reviews`, review));
    await reopens("it conflicts with main", "total.txt", () => bob.push({ "total.txt": "in euros\n" }));
    expect(bob.sh(`git fetch -q; git diff --name-only origin/main origin/${head.ref}`)).toBe(
      "lint.txt\ntotal.txt\nwhy.txt",
    );
    expect(model.requests.map(({ raw }) => raw).join()).not.toContain("miner");
    expect(await ada("GET", `${shop}/pulls?state=all`)).toHaveLength(1);
    await ada("PATCH", `${shop}/pulls/1`, { state: "closed" });
    await user.hears("The pull request is closed");
  },
);
