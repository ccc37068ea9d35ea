import type { Adapter, Outgoing } from "../adapters/adapter.ts";
import type { Agent, AgentEvent, TurnHost } from "../agent/agent.ts";
import type { Tool } from "../agent/tools/tool.ts";
import { Refusal } from "../util/errors.ts";
import { isPlainObject, MASKED, type Mask, maskStrings } from "../util/secrets.ts";
import { parseJson } from "../util/text.ts";
import type { Folder } from "../work/folder.ts";
import type { Secrets } from "../workspace/secrets/index.ts";
import type { RunJob } from "./runner.ts";

const NOTE_FOR_JUDGE = `Goalpost has put ${MASKED} in place of passwords and keys. The files hold the real values.`;
const WOULD_WRITE_MASK = `Not run: ${MASKED} is what Goalpost shows in place of a password or a key, and is not the real value. Leave that value as it is, and change only the text around it. If you do mean the text ${MASKED}, make the same call again.`;
const LONGEST_HELD_WORD = 2000;
/** A stream that is silent for this long has stalled, and its last word is shown. */
const LONGEST_HOLD_MS = 2000;
/** Matches a JSON string that ends its line, as the judge's prompt quotes a diff or a gate's output. */
const QUOTED = /((?<=^|: )"(?:[^"\\\n]|\\.)*"$)/m;

type Masks = Pick<Secrets, "mask" | "maskOwn" | "learn">;

/**
 * Masks what the agent says, before that reaches the record or the chat, and what it reads. A worker reads the
 * project's own values as they are, since it could not edit a file that it sees masked.
 */
export function maskedAgent(agent: Agent, secrets: Masks, role: "worker" | "judge" = "worker"): Agent {
  const { mask, maskOwn } = secrets;
  const maskInput = role === "judge" ? mask : maskOwn;
  const rethrow =
    (hide: Mask) =>
    (error: unknown): never => {
      if (error instanceof Error && hide(error.message) !== error.message) error.message = hide(error.message);
      throw error;
    };
  const maskedTool = (tool: Tool, questioned: Set<string>): Tool => ({
    ...tool,
    async run(input, context) {
      if (role === "worker" && (tool.kind === "edit" || tool.kind === "execute")) questionMask(input, questioned);
      // A command or a file must stay exactly as the agent wrote it, and a goal's gate may need a password.
      const hide = tool.kind === "goal" ? maskOwn : tool.kind === "message" ? mask : undefined;
      const result = await tool.run(hide ? maskStrings(input, hide) : input, context).catch(rethrow(maskInput));
      return { ...result, text: maskInput(result.text) };
    },
  });
  return {
    get reportsCost() {
      return agent.reportsCost;
    },
    hasOwnTools: agent.hasOwnTools,
    async run(turn, host, signal) {
      const learn = async (): Promise<void> => (role === "worker" ? secrets.learn(turn.workspace.folder) : undefined);
      const { emit, flush } = maskedEvents(host, mask, learn);
      const maskedHost: TurnHost = {
        ...host,
        emit,
        approve: (action, risk) => host.approve(mask(action), risk),
        reminder: async () => maskInput(await host.reminder()),
      };
      const shown = role === "judge" ? maskQuoted(turn.prompt, mask) : maskOwn(turn.prompt);
      const prompt = role === "judge" && shown.includes(MASKED) ? `${shown}\n\n${NOTE_FOR_JUDGE}` : shown;
      const questioned = new Set<string>();
      const tools = turn.tools.map((tool) => maskedTool(tool, questioned));
      const result = await agent
        .run({ ...turn, prompt, tools }, maskedHost, signal)
        // An installed agent can write files without reporting a call.
        .finally(() => (agent.hasOwnTools ? learn().then(flush) : flush()))
        .catch(rethrow(mask));
      return { ...result, reply: mask(result.reply) };
    },
  };
}

/** Masks quoted text as it was before quoting. An escaped newline would not end a password, nor an escaped quote start one. */
function maskQuoted(prompt: string, mask: Mask): string {
  const pieces = prompt.split(QUOTED).map((piece, index) => {
    const text = index % 2 === 1 ? parseJson(piece) : undefined;
    if (typeof text !== "string") return mask(piece);
    const masked = mask(text);
    return masked === text ? piece : JSON.stringify(masked).replaceAll("</", "<\\/");
  });
  return pieces.join("");
}

/** Refuses a call that holds the mask's own text, unless the agent has been told and makes the call again. */
function questionMask(input: unknown, questioned: Set<string>): void {
  const call = JSON.stringify(input) ?? "";
  if (!call.includes(MASKED) || questioned.has(call)) return;
  questioned.add(call);
  throw new Refusal(WOULD_WRITE_MASK);
}

/** A reply streams in pieces that may end inside a secret, so a piece's last word waits for the next piece. */
function maskedEvents(
  host: TurnHost,
  mask: Mask,
  learn: () => Promise<void>,
): Pick<TurnHost, "emit"> & { flush(): Promise<void> } {
  let held = "";
  let timer: NodeJS.Timeout | undefined;
  const release = async (length: number): Promise<void> => {
    const text = held.slice(0, length);
    held = held.slice(length);
    clearTimeout(timer);
    if (held) timer = setTimeout(() => flush().catch(() => {}), LONGEST_HOLD_MS).unref();
    if (text) await host.emit({ type: "text", text: mask(text) });
  };
  const flush = (): Promise<void> => release(held.length);
  const emit = async (event: AgentEvent): Promise<void> => {
    if (event.type === "text") {
      held += event.text;
      let end = held.length;
      while (/[!-~]/.test(held[end - 1] ?? "")) end--;
      return release(held.length - end > LONGEST_HELD_WORD ? held.length : end);
    }
    if (held) await flush();
    // The call may have written an env file, and printed it too.
    if (event.type === "call" && event.call.kind !== "read") await learn();
    return host.emit(event.type === "usage" ? event : maskStrings(event, mask));
  };
  return { emit, flush };
}

/** Reads the project's env files before a turn can change them, and masks the gates' output before it is stored. */
export function maskedJobs(run: RunJob, folder: Folder, secrets: Masks): RunJob {
  return async (order, signal) => {
    // A turn that follows another has had the files read after each call.
    const step = order.kind === "prepare" ? order.goal.step : undefined;
    const follows = step?.kind === "turn" && step.cause === "continue";
    if ((step && !follows) || order.kind === "read_message") await secrets.learn(folder.path);
    const result = await run(order, signal);
    // A gate or a set-up may have written an env file.
    if (
      (order.kind === "check" && order.goal.contract.gates.length > 0) ||
      (result.kind === "prepared" && result.report)
    )
      await secrets.learn(folder.path);
    return maskStrings(result, secrets.mask, "output");
  };
}

/** Masks the messages that are sent without being stored first: cards, and reports of a failed delivery. */
export function maskedAdapter(adapter: Adapter, mask: Mask): Adapter {
  const masked = (message: Outgoing): Outgoing => ({ ...message, markdown: mask(message.markdown) });
  const { cards } = adapter;
  return {
    ...adapter,
    prepare: (chat, message) => adapter.prepare(chat, masked(message)),
    cards: cards && {
      edit: (chat, id, card) => cards.edit(chat, id, masked(card)),
      setButtons: cards.setButtons.bind(cards),
      pin: cards.pin.bind(cards),
    },
  };
}

/** Masks all that a view holds or its functions return, since a record keeps a goal's terms as the user wrote them. */
export function maskedView<View>(view: View, mask: Mask): View {
  const visit = (each: unknown): unknown => {
    if (each instanceof Promise) return each.then(visit);
    return wrap(maskStrings(each, mask));
  };
  const wrap = (each: unknown): unknown => {
    if (typeof each === "function") return (...given: unknown[]) => visit(each(...given));
    return isPlainObject(each)
      ? Object.fromEntries(Object.entries(each).map(([name, item]) => [name, wrap(item)]))
      : each;
  };
  return visit(view) as View;
}
