import { rm } from "node:fs/promises";
import { connectMcp } from "../../agent/mcp/index.ts";
import { refuseUnprotectedStore } from "../../store/exposure.ts";
import { openStore } from "../../store/index.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { count, oneLine, randomId } from "../../util/text.ts";
import { createWorkspaces } from "../../workspace/index.ts";
import { withoutSecrets } from "../../workspace/process/environment.ts";
import { chooseSandbox } from "../../workspace/sandbox/choose.ts";
import { type Check, quietLog as log, NOT_SET } from "./check.ts";
import { offerTools } from "./models.ts";

const COMMAND_MS = 20_000;
const COMMON_GAPS = ["Commands can read your files, except Goalpost's own and the usual credentials."];
const NETWORK_GAP = "Commands can reach the internet and this machine's services.";

/** Takes no lock, so it works beside a running gateway. */
export const store: Check = {
  name: "Store",
  suspects: "GOALPOST_STORE_URL, or the disk under GOALPOST_DATA_DIR",
  async run({ dataDir, storeUrl, hasMachines, sandbox }) {
    const opened = await openStore({ dataDir, url: storeUrl });
    await opened
      .check()
      .catch((error) => Promise.reject(new Refusal(`${messageOf(error)}. Check ${this.suspects}.`)))
      .finally(() => opened.close());
    await refuseUnprotectedStore(storeUrl, sandbox);
    const wrote = `Wrote to ${storeUrl ? "the server at GOALPOST_STORE_URL" : `SQLite in ${dataDir}`} and read it back.`;
    if (!storeUrl || !hasMachines) return wrote;
    await (await (await import("../../machines/queues.ts")).openQueues(storeUrl)).close();
    return `${wrote} It can carry the machines' queues.`;
  },
};

export const sandbox: Check = {
  name: "Sandbox",
  suspects: "GOALPOST_SANDBOX",
  async run(settings) {
    const { sandbox, state, detail } = await chooseSandbox(settings.sandbox);
    if (state === "refusing") throw new Refusal(detail);
    if (!sandbox) return { level: "warning", detail: `${detail} Set it to auto to confine them.` };
    const gaps = [...COMMON_GAPS, ...(settings.sandbox.network ? [NETWORK_GAP] : []), ...sandbox.gaps];
    const better = sandbox.title === "Landlock" ? ["Bubblewrap confines more, and is used once it works here."] : [];
    return [`${detail} It does not confine this:`, ...gaps.map((gap) => `- ${gap}`), ...better].join("\n");
  },
};

export const workspace: Check = {
  name: "Workspace",
  suspects: "GOALPOST_WORKSPACE, GOALPOST_DATA_DIR and GOALPOST_SANDBOX",
  async run(settings, signal) {
    const workspaces = await createWorkspaces({ ...settings, settingsFile: settings.file, log });
    if (workspaces.confinement.state === "refusing") return { level: "unset", detail: "Not tried without a sandbox." };
    const chat = `doctor:${randomId()}`;
    try {
      const opened = await workspaces.open(chat, settings.workspace);
      const command = 'probe=$(mktemp .goalpost-XXXXXX) && rm "$probe"';
      const { exitCode, output } = await opened.run(command, { timeoutMs: COMMAND_MS, signal });
      if (exitCode !== 0) throw new Error(oneLine(output, 200) || "it did not finish");
      return `A command wrote a file in ${settings.workspace ?? "a chat's own folder"}.`;
    } catch (error) {
      throw new Refusal(`A command could not write a file (${messageOf(error)}). Check ${this.suspects}.`);
    } finally {
      await rm(workspaces.home(chat), { recursive: true, force: true }).catch(() => {});
    }
  },
};

export const mcp: Check = {
  name: "MCP",
  suspects: "mcp.json in the data folder",
  async run({ dataDir, secrets, sandbox, model, fileVariables }, signal) {
    const environment = withoutSecrets(process.env, secrets, sandbox.sharedVariables);
    const { ready, tools, notices, remarks, close } = await connectMcp({ dataDir, log, environment, fileVariables });
    await ready.finally(close);
    if (notices.length > 0) throw new Refusal(notices.join("\n"));
    if (tools.length === 0) return NOT_SET;
    // A model that fails for its own reasons has a check of its own.
    const refused = (model.name && (await offerTools(model, tools, signal).catch(() => undefined))?.notices) || [];
    const detail = [`${count(tools.length, "tool")} on offer.`, ...remarks, ...refused].join("\n");
    return { level: remarks.length + refused.length > 0 ? "warning" : "ok", detail };
  },
};
