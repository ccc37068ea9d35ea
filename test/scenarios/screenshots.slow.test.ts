import { expect, test } from "vitest";
import { call, type Seen } from "../support/fake-model.ts";
import { startGitea } from "../support/forge/gitea.ts";
import { colleague, FILES, GOAL } from "../support/forge/scene.ts";
import { shell, write } from "../support/loop.ts";
import { scene } from "../support/scene.ts";

const GITEA = process.env.TEST_GITEA;
const send = (...paths: string[]) => ({ calls: paths.flatMap((path) => call("send_file", { path }).calls ?? []) });

test.runIf(GITEA)(
  "on a real Gitea, the agent's own screenshots go along, each once",
  { timeout: 120_000 },
  async () => {
    const { url, tokens, clients } = await startGitea(GITEA ?? "", "ada");
    const [ada] = clients;
    await ada("POST", "/user/repos", { name: "shop", private: true, default_branch: "main" });
    const bob = colleague(`${url.replace("//", `//ada:${tokens[0]}@`)}/ada/shop.git`);
    bob.push({ ...FILES, "logo.gif": "GIF89a logo" });
    const { user, model } = await scene("telegram", { env: { GOALPOST_GIT_HOST: url, GOALPOST_GIT_TOKEN: tokens[0] } });
    await user.asks("/repo ada/shop", "Cloned");
    const shown = async () => {
      const { body } = await ada("GET", "/repos/ada/shop/pulls/1");
      const headers = { authorization: `token ${tokens[0]}` };
      const addresses = [...body.matchAll(/!\[Screenshot \d\]\((.+)\)/g)].map(([, address]) => address);
      return Promise.all(addresses.map(async (address) => (await fetch(address, { headers })).text()));
    };

    const upload = ({ text }: Seen) => /Attached file: (\S+)/.exec(text)?.[1];
    model.script(
      "agent",
      write("total.txt", "right\n"),
      (seen) =>
        shell(`mv ${upload(seen)} theirs.log; touch theirs.log; printf 'GIF89a 0' > 0.log; echo Text > text.log`),
      send("0.log", "theirs.log", "logo.gif", "text.log", "0.log"),
    );
    const file = { name: "invoice.gif", bytes: Buffer.from("GIF89a invoice") };
    expect(await user.asks(`/goal ${GOAL}`, "✓ Goal achieved", { file })).toContain(
      "gets the image that the agent sent",
    );
    expect(await user.asks("/ship", "Opened a pull request")).toContain("It shows 1 screenshot");
    expect(await shown()).toEqual(["GIF89a 0"]);
    expect(await user.asks("/ship", "Nothing new")).not.toContain("screenshot");

    const more = ["1", "2", "3", "4", "5"];
    model.script("agent", shell(more.map((name) => `printf 'GIF89a ${name}' > ${name}.log`).join(";")));
    model.script("agent", send(...more.map((name) => `${name}.log`)), write("doc.txt", ""));
    await user.asks("/revise Show more", "It shows 4 screenshots");
    expect(await shown()).toEqual(["GIF89a 2", "GIF89a 3", "GIF89a 4", "GIF89a 5"]);
    expect(await ada("GET", "/repos/ada/shop/issues/1/assets")).toHaveLength(5);
    await user.asks("/ship Correct the total", "Updated the pull request");
    expect(await ada("GET", "/repos/ada/shop/pulls/1")).toMatchObject({ title: "Correct the total" });
  },
);
