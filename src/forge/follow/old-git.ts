import type { ChatHandle } from "../../chat/handle.ts";
import { literal } from "../../util/markdown.ts";
import { whyGitIsTooOld } from "../git/version.ts";
import { followingOf, forge } from "../state.ts";

const NOTICE = "old git";

/**
 * With too old a git, a look would fail at the first conflict, and reopen a goal that cannot run. So the looks wait, and
 * the user hears when that begins and ends. Resolves to whether they wait.
 */
export async function waitForRecentGit(chat: ChatHandle): Promise<boolean> {
  const reason = await whyGitIsTooOld(chat.machine);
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
