import { AT_ONCE, type Feature } from "../features/feature.ts";
import { projectSlice } from "./state.ts";

/** Tries a repository's checks after /repo, beside whatever the chat does next. A goal needs none of this to get them. */
export const projectFeature: Feature = {
  slice: projectSlice,
  on(event, edit) {
    if ((event.type !== "stopped" && event.type !== "moving_machine") || !projectSlice.of(edit.record).untried)
      return undefined;
    projectSlice.in(edit).untried = undefined;
    return event.type === "stopped" ? "The project's checks are tried at the next goal instead." : undefined;
  },
  timers: {
    trial: {
      dueAt: (record) => (projectSlice.of(record).untried ? AT_ONCE : undefined),
      run: async (chat, signal) => (await import("./after-repo.ts")).tryAfterRepo(chat, signal),
      limit: { concurrency: 2 },
    },
  },
};
