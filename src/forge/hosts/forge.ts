import { Refusal } from "../../util/errors.ts";

/** One repository on a host such as GitHub. A method that fails rejects with a `ForgeError`. */
export interface Forge {
  /** The repository, or another of the host's. Undefined if the token may not read it. */
  project(name?: string): Promise<Project | undefined>;
  /** The token's own fork, which is made if there is none. */
  fork(): Promise<Project>;
  /** An issue or a pull request, with its plain comments. */
  issue(number: number): Promise<Issue>;
  mayWrite(login: string): Promise<boolean>;

  pull(number: number): Promise<Pull>;
  /** The newest pull request from this branch, open or not. */
  find(source: Source): Promise<Pull | undefined>;
  /** Resolves to the open request from that branch if there is one already. */
  open(fields: NewPull): Promise<Pull>;
  /** Changes only the fields that are given. */
  update(pull: Pull, fields: Partial<Pick<Pull, "title" | "body" | "base" | "isDraft">>): Promise<Pull>;
  /** Resolves to an address that shows the image in the request's text, or to undefined if the host takes none. */
  attach(pull: Pull, name: string, image: Uint8Array): Promise<string | undefined>;

  checks(commit: string): Promise<Checks>;
  /** The end of the failing step's log, as plain text of bounded length. Undefined if there is none to be had. */
  log(check: Check): Promise<string | undefined>;
  /**
   * Resolves to false if the host or the token cannot run the check again. Rejects with a temporary error while other
   * jobs of its run go on.
   */
  rerun(check: Check): Promise<boolean>;

  /** The conversation first, and then the threads on lines. */
  threads(number: number): Promise<Thread[]>;
  /** Resolves to the new remark's address, if the host gives one. */
  reply(number: number, thread: Thread | typeof CONVERSATION, body: string): Promise<string | undefined>;

  /** What the host's rules say to a merge now. An admin's right to pass over them counts for nothing. */
  rules(pull: Pull): Promise<Rules>;
  /**
   * Merges only if the head is still `pull.head.commit`, by the repository's usual method, and never by force. Resolves
   * if that commit is merged already. The error is temporary while the host is still checking the request.
   */
  merge(pull: Pull): Promise<void>;
}

export interface Project {
  /** Such as `ada/shop`. */
  name: string;
  defaultBranch?: string;
  isArchived: boolean;
  /** Undefined where the host does not say. */
  mayPush?: boolean;
}

export interface Issue {
  title: string;
  body: string;
  author: string;
  isOpen: boolean;
  isPull: boolean;
  remarks: Remark[];
}

export interface Source {
  branch: string;
  /** Of the fork that has the branch, if one does. */
  owner?: string;
}

export interface NewPull extends Source, Pick<Pull, "base" | "title" | "body" | "isDraft"> {}

export interface Pull {
  number: number;
  url: string;
  author: string;
  /** Without the prefix by which a host may mark a draft. */
  title: string;
  body: string;
  state: "open" | "merged" | "closed";
  isDraft: boolean;
  /** `project` is the name of the repository that has the branch. It is absent if that was a fork, and is gone. */
  head: { branch: string; commit: string; project?: string };
  isFromFork: boolean;
  /** The author lets maintainers push to the fork's branch. */
  isEditable: boolean;
  /** The branch that it goes into. */
  base: string;
  /** The host cannot merge it. Hosts also say so while they are still finding out. */
  mayConflict: boolean;
  /** The base's commit once the request was merged. */
  mergeCommit?: string;
}

export interface Check {
  /** Differs between two runs of one check. */
  id: string;
  name: string;
  /** Tells checks of one name apart, such as the jobs `test` of two workflows. */
  source?: string;
  /** A check that was skipped has passed. One that was cancelled, and not replaced by a newer run, has failed. */
  state: "pending" | "passed" | "failed";
  summary: string;
  url?: string;
  /** Where the host itself has run the check. */
  job?: { run: number; id?: number };
}

export interface Checks {
  /** Only the newest run of each. */
  checks: Check[];
  /** A sentence for each kind of check that the token may not read, with the fix if there is one. */
  unread: string[];
}

/** The id of the thread that holds a request's plain comments and the texts of its reviews. */
export const CONVERSATION = "conversation";

export interface Thread {
  id: string;
  /** Absent for the conversation. `hunk` is the part of the diff that ends in the line. */
  place?: { path: string; line?: number; hunk: string };
  isResolved: boolean;
  /** Oldest first, and without those of a review that is not yet submitted. */
  remarks: Remark[];
}

export interface Remark {
  /** `comment 12`, `review 12` or `line 12`, with the host's id. These keys are stored. */
  key: string;
  author: string;
  isBot: boolean;
  body: string;
  url?: string;
  /** Present for a review that approves, or that asks for changes. */
  verdict?: "approved" | "changes";
}

export interface Rules {
  /** Those who may write, by their newest review that still counts. */
  approvedBy: string[];
  changesAskedBy: string[];
  /** Why the host would refuse, in words that follow "It waits for", such as "an approving review". */
  waitsFor?: string;
  /** Why this token can never merge it, such as a merge queue, as a sentence. */
  barred?: string;
  /** The host has yet to find out, or a check that it requires has yet to report. */
  isUnsettled: boolean;
  /** The host takes the branch only once that has the newest base. */
  needsNewestBase: boolean;
  /** The host knows of a check that has not passed, whether or not the token may read it. */
  hasUnpassedCheck: boolean;
}

export class ForgeError extends Refusal {
  constructor(
    message: string,
    readonly status?: number,
    /** When a rate limit ends. */
    readonly retryAt?: number,
  ) {
    super(message);
  }

  /** The host is down or limits requests, so a later retry may succeed. */
  get isTemporary(): boolean {
    return this.status === undefined || this.status >= 500 || this.retryAt !== undefined;
  }
}
