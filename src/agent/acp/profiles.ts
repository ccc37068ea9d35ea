export const AGENT_NAMES = ["builtin", "claude", "codex", "opencode", "acp"] as const;
export type AgentName = (typeof AGENT_NAMES)[number];

/** One installed agent, as the operator has set it up. */
export interface AgentSettings {
  name: Exclude<AgentName, "builtin">;
  /** For an agent without a profile of its own. */
  command?: string;
  /** Goalpost's own folder for this agent's login and conversations. */
  state: string;
  /** The environment variables that GOALPOST_AGENT_VARIABLES names. */
  variables: Record<string, string>;
  silenceMs: number;
}

/** What one turn requires of the agent. */
export interface Use {
  hasTools: boolean;
  /** A judge must take no instructions from files that the worker can write. */
  isReview: boolean;
  scratchpad: string;
  dollarsLeft?: number;
  /** The environment variables that the agent would get without the profile's. */
  inherited: Record<string, string | undefined>;
}

/** Everything that differs between vendors. */
export interface Profile {
  title: string;
  program: string;
  arguments: string[];
  package: string;
  /** The arguments for the vendor's own sign-in. */
  login: string[];
  terms: string;
  /** The environment variables that make the agent keep its login and conversations in `state`. */
  home(state: string): Record<string, string>;
  variables(use: Use): Record<string, string>;
  /** Sent as `_meta` when a conversation is opened. */
  sessionOptions?(use: Use): Record<string, unknown>;
  /** The session mode in which the agent asks before it acts. */
  mode?: string;
  nestsSandbox?: boolean;
  /** Whether the agent asks Goalpost before every command. */
  asksAlways: boolean;
  /** What the agent's token report covers: the whole turn, or only the turn's last model call. */
  tokens: "turn" | "lastCall";
  reportsCost?: boolean;
  /** A failed model call ends the turn as usual, with the error as its reply and no usage. */
  failsAsText?: boolean;
}

/** A tool call may wait for an approval, or run for half an hour. */
const TOOL_TIMEOUT_MS = 3_600_000;

export const PROFILES: Record<AgentSettings["name"], Profile> = {
  claude: {
    title: "Claude",
    program: "claude-agent-acp",
    arguments: [],
    package: "@agentclientprotocol/claude-agent-acp",
    login: ["--cli", "auth", "login"],
    terms: "https://code.claude.com/docs/en/legal-and-compliance",
    home: (state) => ({ CLAUDE_CONFIG_DIR: state }),
    variables: () => ({
      // Otherwise Claude defers MCP tools, wakes by itself after a turn, and silently retries a failure for minutes.
      ENABLE_TOOL_SEARCH: "false",
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
      CLAUDE_CODE_MAX_RETRIES: "2",
      MCP_TOOL_TIMEOUT: `${TOOL_TIMEOUT_MS}`,
      DISABLE_AUTOUPDATER: "1",
    }),
    sessionOptions: ({ hasTools, isReview, dollarsLeft }) => ({
      claudeCode: {
        options: {
          // A project's hooks would run without asking. The user's settings are in the state folder, which a worker can write.
          settingSources: isReview ? [] : ["user"],
          settings: { permissions: { ask: ["Bash", "Edit", "Write"] } },
          // These tools would move the work to where the gates do not run, or need a process that outlives the turn.
          disallowedTools: [
            "EnterPlanMode",
            "ExitPlanMode",
            "EnterWorktree",
            "ExitWorktree",
            "ScheduleWakeup",
            "CronCreate",
            "Monitor",
          ],
          allowedTools: ["mcp__goalpost"],
          promptSuggestions: false,
          maxBudgetUsd: dollarsLeft,
          tools: hasTools ? undefined : [],
        },
      },
    }),
    mode: "default",
    asksAlways: true,
    tokens: "turn",
    reportsCost: true,
  },
  codex: {
    title: "Codex",
    program: "codex-acp",
    arguments: [],
    package: "@agentclientprotocol/codex-acp",
    login: ["cli", "login", "--device-auth"],
    terms: "https://openai.com/policies/terms-of-use",
    home: (state) => ({ CODEX_HOME: state }),
    variables: ({ hasTools, isReview, scratchpad, inherited }) => ({
      // In this mode Codex's commands have no network, and Codex asks when a command needs more access.
      INITIAL_AGENT_MODE: hasTools ? "workspace-write" : "read-only",
      NO_BROWSER: "1",
      CODEX_CONFIG: mergedJson(inherited.CODEX_CONFIG, {
        // Codex has its own goals and its own `update_goal` tool.
        features: { goals: false, shell_tool: hasTools },
        sandbox_workspace_write: { writable_roots: [scratchpad] },
        project_doc_max_bytes: isReview ? 0 : undefined,
      }),
    }),
    asksAlways: false,
    tokens: "turn",
    nestsSandbox: true,
    failsAsText: true,
  },
  opencode: {
    title: "opencode",
    program: "opencode",
    arguments: ["acp"],
    package: "opencode-ai",
    login: ["auth", "login"],
    terms: "https://opencode.ai/docs/providers",
    home: (state) =>
      Object.fromEntries(
        ["DATA", "STATE", "CONFIG"].map((kind) => [`XDG_${kind}_HOME`, `${state}/${kind.toLowerCase()}`]),
      ),
    variables: ({ hasTools, inherited }) => ({
      // opencode serves an API on loopback, which is open unless a password is set.
      OPENCODE_SERVER_PASSWORD: crypto.randomUUID(),
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      // A project's own settings and plugins could switch off the permission requests.
      OPENCODE_DISABLE_PROJECT_CONFIG: "1",
      OPENCODE_CONFIG_CONTENT: mergedJson(inherited.OPENCODE_CONFIG_CONTENT, {
        share: "disabled",
        ...opencodePermissions(hasTools),
        experimental: { continue_loop_on_deny: true, mcp_timeout: TOOL_TIMEOUT_MS },
      }),
    }),
    asksAlways: true,
    tokens: "lastCall",
    reportsCost: true,
  },
  acp: {
    title: "The agent",
    program: "",
    arguments: [],
    package: "",
    login: [],
    terms: "https://agentclientprotocol.com/get-started/agents",
    home: (state) => ({ HOME: state }),
    variables: () => ({}),
    asksAlways: false,
    tokens: "turn",
  },
};

/** opencode's per-agent permissions override the global ones, so both are set. A subagent that has to ask hangs. */
function opencodePermissions(hasTools: boolean): object {
  const permission = hasTools ? { bash: "ask", edit: "ask", task: "deny" } : { "*": "deny" };
  return { permission, default_agent: "build", agent: { build: { permission } } };
}

/** Merges `ours` into the operator's JSON settings. Where both have a key, `ours` wins. */
function mergedJson(inherited: string | undefined, ours: object): string {
  return JSON.stringify({ ...JSON.parse(inherited || "{}"), ...ours });
}
