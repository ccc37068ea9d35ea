import type { Grade } from "../../goal/findings.ts";
import type { GateResult, Goal } from "../../goal/goal.ts";
import type { Trace } from "../../goal/trace.ts";
import type { TestChanges } from "../../goal/views/tests.ts";
import type { Button, CommandInfo } from "../adapter.ts";
import type { SendingAnswers } from "./message-view.ts";
import type { ChatWork, GoalWork, LogView, WorkAnswers } from "./work-view.ts";

type Shown =
  | "id"
  | "revision"
  | "status"
  | "reason"
  | "contract"
  | "subgoals"
  | "verdict"
  | "changes"
  | "atStart"
  | "proof"
  | "plan"
  | "result";

export interface GoalView
  extends Pick<Goal, Shown | "createdAt" | "updatedAt">,
    Pick<Goal["spent"], "timeMs" | "estimated" | "cost"> {
  objective: string;
  /** Absent while the goal has neither a proof nor a failed gate. */
  grade?: Grade;
  warnings: string[];
  /** In tokens; -1 is unlimited. */
  budget: number;
  used: number;
  rounds: number;
  turn: number;
  turnLimit: number;
  /** A turn has begun that `rounds` and `turn` do not count yet. */
  isInTurn: boolean;
  statusAt: number;
  /** When a waiting goal goes on at the latest. */
  wakeAt?: number;
  gates: GateResult[];
  activity?: string;
  needsApproval: boolean;
  controls: Button[];
}

/** What a chat waits for its user to do. */
export interface Need {
  kind: "approval" | "proposal" | "blocked" | "paused" | "budget_limited";
  /** For an approval it is the command. */
  reason: string;
  /** Only the agent's questions are. Other reasons quote commands and paths, of which every character counts. */
  isMarkdown?: boolean;
  /** The command is too long, and `reason` is only its start. */
  isCut?: boolean;
  risk?: string;
  since: number;
  /** When an approval's time runs out. */
  until?: number;
  /** The answers on offer. */
  buttons: Button[];
}

/** A goal in a few words. An earlier one's status may also be `cleared`. */
export interface GoalSummary {
  id: string;
  objective: string;
  status: string;
  grade?: Grade;
  /** How many warnings its receipt has. */
  warnings: number;
  /** What has changed the goal's folder since its receipt, as far as the chat's record knows. */
  changedBy?: "undo" | "message";
  size?: { files: number; added: number; removed: number };
  rounds: number;
  used: number;
  cost?: number;
  statusAt?: number;
}

/** The parts of the digest and of the list. */
export type Section = "need" | "notice" | "merge" | "ship" | "working" | "old" | "ended";

/** A pull request, as of the last look. */
export interface Request {
  number: number;
  url: string;
  isDraft: boolean;
  /** Nothing is known of a request that is `unfollowed`. */
  state: "open" | "ready" | "stuck" | "merging" | "merged" | "closed" | "unfollowed";
  endedAt?: number;
  /** A later goal has pushed to it. */
  isOvertaken: boolean;
  /** The goal has a newer result than the one that it holds. */
  isBehind: boolean;
  /** That of what was pushed. */
  grade?: Grade;
  /** Lines of Markdown. */
  checks?: string;
  reviews?: string;
  wait?: string;
  warnings: string[];
}

/** What the digest says of a goal or a notice. */
export interface Standing {
  kind: Exclude<Section, "old">;
  /** When it came to be what it is now. */
  at: number;
  request?: Request;
  /** The state of the request or of the push, in a few words. */
  shipping?: string;
  /** In Markdown: why the last push has failed; and a notice, or why the request needs the user. */
  failure?: string;
  notice?: string;
  /** The ways on. */
  buttons: Button[];
}

type Progress = Pick<GoalView, "budget" | "isInTurn" | "wakeAt">;

/** A line of the list. With `isEarlier`, `goal` is no longer the chat's. */
export interface Row {
  id: string;
  /** In a list by entry: what tells the row from the chat's others, and the heading that it is under. */
  key?: string;
  heading?: string;
  goal?: GoalSummary & Partial<Progress>;
  isEarlier: boolean;
  need?: Pick<Need, "kind" | "reason" | "isMarkdown" | "since">;
  standing?: Standing;
  schedules: number;
  tasks: number;
  machine?: MachineView;
}

/** The machine of a chat that is not on the gateway. */
export interface MachineView {
  name: string;
  isAway: boolean;
  /** How many messages wait for it, and whether one of them is a stop. */
  kept: number;
  isStopKept: boolean;
  /** What it offers, with the default first. */
  agents?: string[];
  models?: string[];
}

export type Filter = "all" | "needs" | "running";

/** Where a goal's work was pushed. */
export interface Shipped {
  branch: string;
  pull?: { number: number; url: string; isDraft: boolean };
}

/** All that a chat's page shows, besides its logs. */
export interface ChatDetails {
  id: string;
  goal?: GoalView;
  /** The same goal in short. */
  summary?: GoalSummary;
  need?: Need;
  /** Newest first. */
  earlier: GoalSummary[];
  /** Of the chat's goal and of each earlier one, by its id. */
  standings: Record<string, Standing>;
  /** The objectives of the goals that follow. */
  queued: string[];
  tasks: Row[];
  /** The chat that started this one as a task. */
  parent?: string;
  schedules: { id: string; when: string; objective: string; nextAt?: number; lastChat?: string }[];
  /** Under the workspace; "" is its top. */
  folder: string;
  repository?: string;
  shipped?: Shipped;
  machine?: MachineView;
  agent: string;
  /** Absent for an installed agent, which picks its own. */
  model?: string;
  /** How many commands have yet to end. */
  commands: number;
}

/** The evidence on one goal, of the moment or earlier. */
export interface Review {
  summary: GoalSummary;
  /** Absent for an earlier goal whose entry in the chat's log is missing. */
  goal?: GoalView;
  /** Also present while the goal is blocked on doubts. `lines` has the diff that a warning or a note is about. */
  receipt?: { grade: string; warnings: string[]; notes: string[]; lines: Record<string, string> };
  tests: TestChanges[];
  /** What the judge ran and read for its latest verdict. Absent when that turn is no longer kept. */
  inspected?: Trace["calls"];
  shipped?: Shipped;
}

/** The bodies of the API's answers. The routes and the dashboard are both checked against them. */
export interface Answers extends WorkAnswers, SendingAnswers {
  commands: { commands: readonly CommandInfo[] };
  sessions: { sessions: { id: string; goal: GoalView }[]; total: number; next: number | null };
  chats: { chats: Row[]; counts: Record<Filter, number>; next: number | null };
  chat: ChatDetails & { spent: string[] };
  review: Review;
  folders: { folders: string[] };
}

/** One of a chat's goals. */
export interface GoalHistory extends GoalWork {
  review(): Promise<Review>;
}

/** One chat as it was when it was looked at. */
export interface ChatView extends ChatWork {
  /** Differs from the id that was asked for if the chat has moved. */
  id: string;
  row(): Promise<Row>;
  /** Undefined if the entry has gone since it was listed. */
  entry(key: string): Promise<Row | undefined>;
  goal(): Promise<GoalView | undefined>;
  details(): Promise<ChatDetails>;
  /** Gives the chat's goal or an earlier goal. */
  history(goalId: string): GoalHistory | undefined;
  events: LogView<{ type: string; at: number; data: object }>;
  /** Refuses a file that is no longer kept. */
  file(id: string): Promise<Buffer>;
  isSpent(button: string): boolean;
}

/** A chat's place in the list. */
export interface Listed {
  id: string;
  group: "needs" | "running" | "resting";
  hasGoal: boolean;
}

/** An entry's place in the digest. */
export interface ListedEntry extends Pick<Listed, "id" | "group"> {
  key: string;
  heading: string;
}

export interface Metric {
  name: string;
  type: "counter" | "gauge";
  help: string;
  /** One number, or one for each value of `label`. */
  value: number | Record<string, number>;
  label?: string;
}

/** What the HTTP server may see of the gateway. Looking changes nothing, and loads no chat into memory. */
export interface Overview {
  /** The data folder of the machine that serves HTTP. */
  readonly dataDir: string;
  /** The chats with something to show, by group, and in each the most recently changed first. */
  list(): Promise<Listed[]>;
  /** The entries of all chats, in the digest's order. */
  digest(): Promise<ListedEntry[]>;
  chat(id: string): Promise<ChatView | undefined>;
  /** The folders that a chat could work in, even one that does not exist yet. */
  folders(chat: string): Promise<string[]>;
  /** Calls `listener` after each event that is stored, until `signal` aborts. */
  watch(listener: (chat: string) => void, signal: AbortSignal): void;
  /** Whether the store and each adapter work. Cheap however often it is called. */
  health(): Promise<Record<string, boolean>>;
  metrics(): Metric[];
}
