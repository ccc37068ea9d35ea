import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { temporaryFolder, write as writeFiles } from "../../workspace/setup.ts";
import { until } from "../until.ts";

/** A fresh Gitea on loopback, with all that would reach out turned off, and a token for each of these users. */
export function startGitea(program: string, ...users: string[]) {
  return launchGitea(program, users, temporaryFolder(), onTestFinished);
}

/** For a server that outlives one test. `onEnd` gets the function that stops it. */
export async function launchGitea(
  program: string,
  users: string[],
  home: string,
  onEnd: (stop: () => Promise<void>) => void,
) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  const url = `http://127.0.0.1:${port}`;
  const settings = `RUN_USER = ${userInfo().username}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}\nROOT_URL = ${url}\nDISABLE_SSH = true\nOFFLINE_MODE = true
[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n[log]\nLEVEL = Error
[cron.update_checker]\nENABLED = false\n[actions]\nDEFAULT_ACTIONS_URL = self\n[mirror]\nENABLED = false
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
  onEnd(async () => void (server.kill("SIGKILL") && (await once(server, "exit"))));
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
    // Gitea works through pushes in a queue, and takes a repository for empty until it has seen the first. An empty
    // one has no routes for pull requests, and a fork of it is empty too.
    const [, repository] = /^(\/repos\/[^/]+\/[^/]+)\/(?:pulls|forks)$/.exec(route) ?? [];
    if (repository && method === "POST")
      await until(async () => !(await as(token)("GET", repository)).empty, `Gitea to see the push to ${repository}`);
    const response = await fetch(`${url}/api/v1${route}`, { method, headers, body: JSON.stringify(body) });
    expect(response.status, route).toBeLessThan(300);
    return response.json().catch(() => undefined);
  };
  return { url, tokens, clients: tokens.map(as) };
}
