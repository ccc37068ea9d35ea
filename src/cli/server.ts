import { setFlagsFromString } from "node:v8";
import type { Parts } from "../gateway/parts.ts";
import { wireOf } from "../model/wires/index.ts";
import type { Settings } from "../settings/settings.ts";
import type { System } from "./system.ts";

const LEVELS = { confined: "info", off: "warn", refusing: "error" } as const;

/** What the gateway and a machine both do, as processes that run for months. */
export function prepareServer({ log, workspaces }: Parts, system: System): void {
  // Left alone, V8 lets the heap grow to four times what is alive before it collects.
  setFlagsFromString("--heap-growing-percent=110");
  const { state, detail } = workspaces.confinement;
  log[LEVELS[state]](detail);
  // One chat's stray failure must not take every other chat's goal down with it.
  system.on("unhandledRejection", (err) => log.error({ err }, "An error was not handled"));
}

/** Loads what the first message would otherwise wait for. */
export async function warmUp({ model }: Settings): Promise<void> {
  await Promise.all([
    model.name && wireOf(model.api),
    import("../gateway/live-chat.ts"),
    import("../work/carry-out.ts"),
  ]);
  await Promise.all([
    import("../agent/builtin/loop.ts"),
    import("../model/provider.ts"),
    import("../workspace/open.ts"),
  ]);
  // The default again, which main.ts holds back while the code loads.
  setFlagsFromString("--semi-space-growth-factor=2");
}
