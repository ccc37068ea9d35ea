import { type Agent, type CallRecord, freshHistory, type TurnHost } from "../../agent/agent.ts";
import { readFileTool } from "../../agent/tools/read-file.ts";
import { shellTool } from "../../agent/tools/shell.ts";
import type { Tool } from "../../agent/tools/tool.ts";
import { JUDGE_INSTRUCTIONS, LOOKING_INSTRUCTIONS, statement } from "../../goal/prompts.ts";
import { VERDICT_FORMAT } from "../../goal/verdict.ts";
import { countedTokens } from "../../model/model.ts";
import { Refusal } from "../../util/errors.ts";
import { NoCopy, type ProjectWorkspace, type Workspace } from "../../workspace/types.ts";
import type { Change, ProofHost } from "../claim.ts";
import type { JudgedDiff } from "./diff.ts";
import type { Case, Judging } from "./judging.ts";

const NO_MORE_STEPS = "You have no more steps. Give your verdict now, as the JSON object.";
/** Matches `cat src/a.ts`. */
const PRINTS_FILES = /\b(cat|nl|sed|diff)\s/;

/** The judge's conversation about one turn. Its copy of the project is made when the judge first runs a command. */
export class Inquiry {
  readonly calls: CallRecord[] = [];
  tokens = 0;
  private readonly agent: Agent;
  private history = freshHistory();
  private tools: Tool[];
  private stepsLeft: number;
  private questions = 0;
  private copy: ReturnType<ProjectWorkspace["copy"]> | undefined;

  constructor(
    readonly host: ProofHost,
    readonly judging: Judging,
    readonly work: Case,
    readonly diff: JudgedDiff,
    private readonly exact: Change["exact"],
  ) {
    this.stepsLeft = judging.steps;
    this.agent = judging.agent;
    const basics = this.agent.hasOwnTools ? [] : [this.onCopy(readFileTool), this.onCopy(shellTool)];
    this.tools = this.stepsLeft > 0 ? [...basics, diff.tool()] : [];
  }

  get hasLooked(): boolean {
    return this.calls.length > 0;
  }

  /** Forgets the conversation. Without tools, the next conversation is a single call. */
  startOver(keepsTools: boolean): void {
    this.history = freshHistory();
    if (!keepsTools) this.tools = [];
  }

  /** With `mayLook`, the judge can take the steps that it has left before it answers. */
  async ask(prompt: string, mayLook: boolean): Promise<string> {
    if (this.questions++ > 0) this.judging.goal?.requireWanted();
    const workspace = await this.place();
    const { host, tools } = this;
    const looks = mayLook && tools.length > 0 && this.stepsLeft > 0;
    const run = (): ReturnType<Agent["run"]> =>
      this.agent.run(
        {
          id: `judge-${this.questions}`,
          instructions: tools.length > 0 ? `${JUDGE_INSTRUCTIONS}\n${LOOKING_INSTRUCTIONS}` : JUDGE_INSTRUCTIONS,
          prompt,
          workspace,
          tools,
          maxSteps: looks ? this.stepsLeft : 1,
          wordsOnly: !looks && tools.length > 0,
          // Many servers never call a tool while they are held to a schema.
          answerSchema: looks ? undefined : VERDICT_FORMAT,
          attempts: 1,
          isPromptWhole: true,
          isReview: true,
        },
        this.turnHost(),
        host.signal,
      );
    const { ending, reply } = await (workspace === host.workspace ? run() : this.guarded(run));
    return ending === "finished" || !looks ? reply : this.ask(NO_MORE_STEPS, false);
  }

  async close(): Promise<void> {
    await (await this.copy?.catch(() => undefined))?.discard();
  }

  /** An agent with its own tools works on the copy from the start, and gets no tools if no copy can be made. */
  private async place(): Promise<Workspace> {
    if (!this.agent.hasOwnTools || this.tools.length === 0) return this.host.workspace;
    this.copy ??= this.host.workspace.copy({ ...this.exact, signal: this.host.signal });
    return this.copy.catch((error) => {
      if (!(error instanceof NoCopy)) throw error;
      this.tools = [];
      return this.host.workspace;
    });
  }

  private turnHost(): TurnHost {
    const { host, judging, work } = this;
    return {
      history: this.history,
      window: { ...judging.window },
      idle: judging.idle,
      reminder: async () => `<goal>\n${statement(work)}\n</goal>`,
      mayContinue: async () => judging.goal?.mayContinue() ?? true,
      approve: async (action, risk) => {
        await host.approve(action, risk);
        judging.goal?.setInCommand(true);
      },
      emit: async (event) => {
        if (event.type === "activity") host.show(event.call ? `judging, ${event.text}` : "judging");
        if (event.type === "notice") await judging.goal?.warn(event.text);
        if (event.type === "call") this.noteCall(event.call);
        if (event.type !== "usage") return;
        this.tokens += countedTokens(event.usage);
        if (!this.agent.hasOwnTools) this.stepsLeft--;
        await judging.spend(event.usage);
      },
    };
  }

  private guarded<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.judging.goal ? this.judging.goal.guard(work) : this.host.during(work);
  }

  private noteCall(call: CallRecord): void {
    this.judging.goal?.setInCommand(false);
    this.calls.push(call);
    if (this.agent.hasOwnTools) this.stepsLeft--;
    const hasPrinted = call.kind === "read" || PRINTS_FILES.test(call.summary);
    if (hasPrinted && !call.failed) this.diff.noteRead(call.summary);
  }

  private onCopy(tool: Tool): Tool {
    const run: Tool["run"] = async (input, context) => {
      if (tool.kind !== "read" || this.exact)
        this.copy ??= this.host.workspace.copy({ ...this.exact, signal: context.signal });
      const copy = await this.copy?.catch((error) => {
        if (!(error instanceof NoCopy)) throw error;
        if (tool.kind !== "read")
          throw new Refusal(`No command can run, because ${error.message}. You can still read files.`);
      });
      // Until there is a copy, the project itself holds the same files, and reading changes nothing.
      const run = (): ReturnType<Tool["run"]> => tool.run(input, { ...context, workspace: copy ?? context.workspace });
      return tool.kind === "read" ? run() : this.guarded(run);
    };
    return { ...tool, run };
  }
}
