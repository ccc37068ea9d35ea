import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { repoScene } from "../support/forge/scene.ts";
import { shell, write } from "../support/loop.ts";
import { held, personIn } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";
import { freePort, isListening, shop } from "../workspace/ports.ts";

const hasBubblewrap = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0;

for (const mode of ["off", "bubblewrap"]) {
  test.runIf(mode === "off" || hasBubblewrap)(
    `with the sandbox ${mode}, one task's server does not prove another task`,
    SLOW,
    async () => {
      const { user, model, platform, bob } = await repoScene("discord", {
        kind: "group",
        env: { GOALPOST_SANDBOX: mode },
      });
      const port = await freePort();
      bob.push(shop(port, "wrong"));
      const thread = (index: number) => personIn([...platform.chats.values()].filter(({ parent }) => parent)[index]);
      const thinking = held("Done.");
      model.script("agent", write("total.txt", "right"), shell("node server.js", { background: true }), thinking.step);
      await user.asks("/task Fix the total\ngate: node check.js", "Task started");
      await thinking.asked();
      await until(() => isListening(port));

      model.always("agent", "Done.");
      await user.asks("/task Only say that it is fixed\ngate: node check.js\nturns: 1", "Task started");
      const [sound, broken] = [thread(0), thread(1)];
      const verdict = await until(() => {
        // The wait for the port passes, while time-outs keep their length.
        clock.jump(1000);
        return broken.messages().find(({ text }) => /Goal achieved|paused/i.test(text));
      });
      expect(verdict.text).not.toContain("Goal achieved");
      if (mode === "off") await sound.hears(`it held port ${port}`);
      thinking.release();
      await sound.hears("✓ Goal achieved");
    },
  );
}
