import { Refusal } from "../../util/errors.ts";
import type { SandboxSettings } from "../types.ts";
import { findSandbox as findBubblewrap } from "./bubblewrap.ts";
import { probe } from "./probe.ts";
import type { FindSandbox, Sandbox } from "./sandbox.ts";

const BACK_ENDS = {
  bubblewrap: async (): Promise<FindSandbox> => findBubblewrap,
  landlock: async (): Promise<FindSandbox> => (await import("./landlock.ts")).findSandbox,
  seatbelt: async (): Promise<FindSandbox> => (await import("./seatbelt.ts")).findSandbox,
};
const IS_MAC = process.platform === "darwin";
const IN_ORDER: (keyof typeof BACK_ENDS)[] = IS_MAC ? ["seatbelt"] : ["bubblewrap", "landlock"];
const GENERAL_FIX = IS_MAC
  ? "Start Goalpost outside any other sandbox."
  : "Install bubblewrap and allow user namespaces.";

export interface ChosenSandbox {
  /** Absent only with GOALPOST_SANDBOX=off. When no back end works, it refuses every command. */
  sandbox?: Sandbox;
  state: "confined" | "off" | "refusing";
  /** Whole sentences on how commands run, or on why none does. */
  detail: string;
}

/** The first wanted back end that passes the probe. Rejects if the settings name one that does not. */
export async function chooseSandbox({
  mode,
  network,
}: Pick<SandboxSettings, "mode" | "network">): Promise<ChosenSandbox> {
  if (mode === "off") {
    const detail = `Commands run unconfined${network ? "" : " and can use the network"}: GOALPOST_SANDBOX is off.`;
    return { state: "off", detail };
  }
  const problems: string[] = [];
  const fixes: string[] = [];
  for (const name of mode === "auto" ? IN_ORDER : [mode]) {
    const sandbox = (await BACK_ENDS[name]())(network);
    if (typeof sandbox === "string") {
      problems.push(sandbox);
      continue;
    }
    const fault = await probe(sandbox, network);
    const detail = `Commands run in ${sandbox.title}${network ? "" : ", without network"}.`;
    if (!fault) return { sandbox, state: "confined", detail };
    problems.push(`${sandbox.title} does not work here (${fault})`);
    fixes.push(sandbox.advice?.() ?? "");
  }
  const fix = [mode === "auto" || mode === "bubblewrap" ? GENERAL_FIX : "", ...fixes].filter(Boolean);
  if (mode !== "auto") {
    const other = fix.length > 0 ? "Or set GOALPOST_SANDBOX to auto." : "Set it to auto.";
    throw new Refusal([`GOALPOST_SANDBOX is ${mode}, but ${problems[0]}.`, ...fix, other].join(" "));
  }
  const detail = [
    `Goalpost runs no command, because it has no sandbox: ${problems.join(", and ")}.`,
    ...fix,
    "Or set GOALPOST_SANDBOX=off, which lets commands read and change all that Goalpost can, its keys included.",
    "Then start Goalpost again.",
  ].join(" ");
  const confine = (): never => {
    throw new Refusal(detail);
  };
  return { sandbox: { title: "no sandbox", hasNamespaces: false, gaps: [], confine }, state: "refusing", detail };
}
