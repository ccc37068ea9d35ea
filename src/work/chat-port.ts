import type { Outgoing } from "../adapters/adapter.ts";
import type { Report } from "../goal/events.ts";
import type { Goal, NewGoal } from "../goal/goal.ts";
import type { OpenTurn } from "../goal/open-turn.ts";
import type { Trace } from "../goal/trace.ts";
import type { Usage } from "../model/model.ts";

/** What `work/` may read from a chat and ask the chat to do. */
export interface ChatPort {
  /** The chat's record, as it is stored now. */
  state(): {
    goal?: Goal;
    nextGoals: NewGoal[];
    turn?: OpenTurn;
    inbox: { id: string; isCommand: boolean }[];
    outbox: Pick<Outgoing, "file">[];
    checkpoints?: unknown;
    messageWork?: { snapshot: string; turnId: string };
    traceCount: number;
  };
  /** The goal's turns among the chat's last `limit`, oldest first. */
  traces(limit: number): Promise<Trace[]>;
  /** Posts a silent message. */
  tell(markdown: string, file?: Outgoing["file"]): Promise<void>;
  /** Offers the user to save a note for the project that `places` names. */
  proposeNote(text: string, places: string[]): Promise<void>;
  /** Counts a model call, also against the goal if `goalId` is given. */
  spend(usage: Usage, goalId?: string): Promise<void>;
  /** Stores what a job has found before the job ends. */
  report(report: Report): Promise<void>;
  /** Stores the checkpoints' state and the notices in `news` in one write, unless the goal has been replaced. */
  saveCheckpoints(goalId: string | undefined, next: (stored: unknown) => unknown, news: News): Promise<void>;
}

export interface News {
  notice?: string;
  alert?: string;
  report?: Report;
}
