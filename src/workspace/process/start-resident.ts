import { setTimeout as sleep } from "node:timers/promises";
import { endFamily, GRACE_MS, send } from "./end-processes.ts";
import { identify, membersOf, parentOf, sessionOf } from "./identity.ts";
import { lowerPriority } from "./priority.ts";
import { exported, quoted } from "./quoting.ts";
import type { ResidentShells } from "./resident-shell.ts";
import type { Start, Started } from "./start.ts";

/** How many milliseconds a sandbox gets to take itself down, before all of /proc is searched for what is left. */
const TEARDOWN_POLLS = 200;

/**
 * Starts bubblewrap from a resident shell, which spares the gateway a fork. The shell and its session serve this
 * command alone until the sandbox is gone.
 */
export async function startResident(
  { words: [bubblewrap = "", ...parameters], variables, marker, pipe, note }: Start,
  shells: ResidentShells,
  signal: AbortSignal,
): Promise<Started> {
  const shell = await shells.take();
  lowerPriority(shell.pid);
  const family = { leader: shell.pid, identity: identify(shell.pid), marker };
  try {
    signal.throwIfAborted();
    note(family);
  } catch (error) {
    shells.giveBack(shell);
    throw error;
  }

  /** The sandbox's first process. The kernel lets it end only after every other process in there. */
  let init: number | undefined;
  const readInfo = (info: string): void => {
    init ??= Number(/"child-pid": *(\d+)\D/.exec(info)?.[1]) || undefined;
    pipe.removeName();
  };
  const words = [bubblewrap, "--info-fd", "4", ...parameters].map(quoted).join(" ");
  let isOver = false;
  const ran = shell
    .run(`exec 4>&1 >${quoted(pipe.path)} 2>&1 && ${exported(variables)} && exec ${words}`, readInfo)
    .then(({ exitCode = null, output, complaint }) => {
      readInfo(output);
      isOver = true;
      if (complaint) throw new Error(`The command could not be started (${complaint}). Check TMPDIR.`);
      return exitCode;
    });
  let stop = (): void => {};
  const exited = new Promise<number | null>((resolve, reject) => {
    ran.then(resolve, reject);
    stop = () => resolve(null);
  });

  /** Only what runs inside gets SIGTERM, since the sandbox's own end would take the grace period from it. */
  const interrupt = async (): Promise<void> => {
    const inside = membersOf(family).filter((pid) => ![pid, parentOf(pid)].includes(shell.pid) && pid !== init);
    for (const pid of inside) send(pid, "SIGTERM");
    const timer = setTimeout(() => shell.kill("SIGKILL"), init && inside.length > 0 ? GRACE_MS : 0);
    await Promise.race([ran.catch(() => {}), sleep(GRACE_MS * 2, undefined, { ref: false })]);
    clearTimeout(timer);
  };

  const end = async (): Promise<boolean> => {
    if (!isOver) await interrupt();
    for (let polls = 0; isOver && init && shell.isUsable && polls < TEARDOWN_POLLS; polls++) {
      if (sessionOf(init) !== shell.pid) {
        shells.giveBack(shell);
        return true;
      }
      await sleep(1);
    }
    shell.kill("SIGKILL");
    return endFamily(family);
  };
  return { exited, stop, end };
}
