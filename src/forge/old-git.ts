import type { ChatHandle } from "../chat/handle.ts";
import type { Feature, Timer } from "../features/feature.ts";
import { literal } from "../util/markdown.ts";
import { followingOf, forge, nextLook } from "./state.ts";

const NOTICE = "old git";

/**
 * A pull request may have been followed since before git's version was checked. With too old a git, a look would fail
 * at the first conflict, and reopen a goal that cannot run. So the looks wait, and mark nothing as handled.
 */
export function waitingForRecentGit(feature: Feature): Feature {
  const { look } = feature.timers ?? {};
  if (!look) return feature;
  const run: Timer["run"] = async (chat, signal) => {
    if (!(await putOffLooks(chat))) await look.run(chat, signal);
  };
  return { ...feature, timers: { ...feature.timers, look: { ...look, run } } };
}

/** Resolves to whether git is too old. The user hears once that the wait begins, and once that it is over. */
async function putOffLooks(chat: ChatHandle): Promise<boolean> {
  // A look that only ends the following needs no git.
  if ((followingOf(nextLook(chat.record)?.work.shipment)?.until ?? 0) <= Date.now()) return false;
  const reason = await (await import("./git/version.ts")).whyGitIsTooOld(chat.machine);
  const wasTold = forge.of(chat.record).notices?.includes(NOTICE);
  if (!reason && !wasTold) return false;
  await chat.update((edit) => {
    const state = forge.in(edit);
    state.notices = [...(state.notices ?? []).filter((notice) => notice !== NOTICE), ...(reason ? [NOTICE] : [])];
    if (!reason) return edit.post("Git is new enough now, so following goes on.", { tone: "info" });
    const urls = state.works.flatMap(({ shipment }) => {
      const following = followingOf(shipment);
      if (following) following.nextLookAt = edit.now + chat.settings.git.pollMs;
      return (following && shipment?.pull?.url) || [];
    });
    const waits = "Following waits until then, and goes on by itself. No comment or check is lost:";
    if (!wasTold) edit.post([`⚠ ${literal(reason)}`, waits, ...urls].join("\n"));
  });
  return reason !== undefined;
}
