/** Everything is counted from outside the program: what the chats show, what the tools wrote, what the model got. */

export interface Sent {
  /** `ask-<n>`, `/goal job-<n> …`, `/goal resume` or `/machine <name>`. */
  text: string;
  /** How many messages the bot had written in the chat by then. */
  at: number;
  /** A slash command that Discord shows as failed, or that still has the warning that it is not stored. */
  failedVisibly?: boolean;
}

export interface ChatLog {
  platform: string;
  sent: Sent[];
  /** The bot's messages, without cards. */
  heard: string[];
}

export interface Evidence {
  chats: ChatLog[];
  /** One line for each tool call that ran. The model never asks for the same mark twice. */
  marks: string[];
  /** The provider rules that requests broke. */
  brokenRules: string[];
  /** The model requests that came from another machine than their chat's. */
  trespasses?: string[];
}

export interface Findings {
  lost: string[];
  stranded: string[];
  replayed: string[];
  invalid: string[];
  twoOwners: string[];
  repeats: Record<string, number>;
  work: {
    messages: number;
    answers: number;
    goals: number;
    achieved: number;
    pauses: number;
    tools: number;
    moves: number;
    cleared: number;
  };
}

export const RESUME = "/goal resume";
const GOAL_SET = /^⊙ Goal set.*?(job-\d+)/;
const ACHIEVED = /^✓ Goal achieved.*?(job-\d+)/;
const TOLD_WHY = /^(⏸ Goal paused|⛔ Goal blocked|◔ Goal budget reached)/;
const RESUMED = /^▶ Goal resumed/;
const REFUSED_COMMAND = /already running|A turn is running|goal is (already )?complete|could not store/i;
const REFUSED_MESSAGE = /could not (answer|store)|being answered is dropped/;
export const MOVED = /^This chat (?:now runs|stays) on ([\w-]+)/;
export const AWAY = /^⚠ This chat's machine/;
/** Only a move from a machine that is away does this. */
const CLEARED = /^Goal cleared.*?(job-\d+)/;
const NOT_MOVED =
  /cannot move this chat|belongs to this machine's|still (be )?at work|still on its way|^The machine \S+ is away|has just moved|could not store/;
/** Texts that the program has reason to send only once. */
const UNIQUE = [GOAL_SET, ACHIEVED, /^answer-\d+$/, /^report-\d+/];

export function count({ chats, marks, brokenRules, trespasses = [] }: Evidence): Findings {
  const repeats: Record<string, number> = {};
  for (const { platform, heard } of chats) {
    const unique = heard.filter((text) => UNIQUE.some((pattern) => pattern.test(text)));
    repeats[platform] = (repeats[platform] ?? 0) + repeated(unique).length;
  }
  const everything = chats.flatMap(({ heard }) => heard);
  const distinct = (pattern: RegExp): number => new Set(everything.filter((text) => pattern.test(text))).size;
  return {
    lost: chats.flatMap((chat) => unanswered(chat).map(({ text }) => `${chat.platform}: ${text}`)),
    stranded: chats.flatMap((chat) => goalsOf(chat).flatMap(({ job, state }) => (state === "running" ? job : []))),
    replayed: repeated(marks),
    invalid: brokenRules,
    twoOwners: trespasses,
    repeats,
    work: {
      messages: chats.flatMap(({ sent }) => sent).length,
      answers: distinct(/^answer-/),
      goals: distinct(GOAL_SET),
      achieved: distinct(ACHIEVED),
      pauses: everything.filter((text) => TOLD_WHY.test(text)).length,
      tools: marks.length,
      moves: everything.filter((text) => text.startsWith("This chat now runs")).length,
      cleared: distinct(CLEARED),
    },
  };
}

/** What was neither answered nor visibly refused. */
export function unanswered({ sent, heard }: ChatLog): Sent[] {
  const asks = sent.filter(({ text }) => text.startsWith("ask-"));
  const answers = asks.map(({ text }) => heard.indexOf(text.replace("ask-", "answer-")));
  // A refusal names no message. Messages run in order, so it counts only between the neighbours' answers.
  let previous = -1;
  const lostAsks = asks.filter((ask, index) => {
    const next = answers.slice(index).find((at) => at >= 0) ?? heard.length;
    const fits = (text: string, at: number): boolean =>
      at >= ask.at && at > previous && at < next && REFUSED_MESSAGE.test(text);
    const reply = answers[index] >= 0 ? answers[index] : heard.findIndex(fits);
    previous = Math.max(previous, reply);
    return reply < 0;
  });
  const commands = sent.filter(({ text }) => text.startsWith("/"));
  const lostCommands = commands.filter(({ text, at, failedVisibly }, index) => {
    const job = /job-\d+/.exec(text)?.[0];
    const isReply = (reply: string): boolean =>
      text.startsWith("/machine")
        ? MOVED.test(reply) || NOT_MOVED.test(reply)
        : REFUSED_COMMAND.test(reply) || (job ? GOAL_SET.exec(reply)?.[1] === job : RESUMED.test(reply));
    return !failedVisibly && !heard.slice(at, commands[index + 1]?.at).some(isReply);
  });
  return [...lostAsks, ...lostCommands];
}

/** Each goal that the bot confirmed, as its last word on that goal left it. */
export function goalsOf({ heard }: ChatLog): { job: string; state: "running" | "told" | "achieved" | "cleared" }[] {
  const goals: ReturnType<typeof goalsOf> = [];
  for (const text of heard) {
    const job = GOAL_SET.exec(text)?.[1];
    const goal = goals.at(-1);
    if (job && job !== goal?.job) goals.push({ job, state: "running" });
    else if (goal && ACHIEVED.exec(text)?.[1] === goal.job) goal.state = "achieved";
    else if (goal && CLEARED.exec(text)?.[1] === goal.job) goal.state = "cleared";
    else if (goal && TOLD_WHY.test(text)) goal.state = "told";
    else if (goal && RESUMED.test(text)) goal.state = "running";
  }
  return goals;
}

function repeated(texts: string[]): string[] {
  const seen = new Set<string>();
  return texts.filter((text) => seen.has(text) || !seen.add(text));
}

/** Why the run failed: a broken promise, or too little work for its zeros to mean anything. */
export function failuresOf(findings: Findings, faults: Record<string, number>, kills: number): string[] {
  const { lost, stranded, replayed, invalid, twoOwners, work } = findings;
  const broken = Object.entries({ lost, stranded, replayed, invalid, twoOwners }).flatMap(([kind, cases]) =>
    cases.map((each) => `${kind}: ${each}`),
  );
  const least: [string, number, number][] = [
    ["answers", work.answers, kills / 2],
    ["goals achieved", work.achieved, kills / 8],
    ["tool calls", work.tools, kills],
    ...Object.entries(faults).map(([fake, total]): [string, number, number] => [`${fake} faults`, total, 1]),
  ];
  const scarce = least.filter(([, actual, wanted]) => actual < wanted);
  return [...broken, ...scarce.map(([what, actual]) => `too little happened: ${actual} ${what}`)];
}
