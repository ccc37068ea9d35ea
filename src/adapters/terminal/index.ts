import PQueue from "p-queue";
import { messageOf } from "../../util/errors.ts";
import { oneLine, randomId } from "../../util/text.ts";
import type { Adapter, Host, Incoming, Outgoing } from "../adapter.ts";
import { readMessages } from "./input.ts";
import { columnsOf, commandLine, dim, extrasOf, harmless, renderTerminal, withoutAdvice } from "./render.ts";
import { StreamedReplies } from "./replies.ts";
import { Screen } from "./screen.ts";

/** The cursor cannot go back above the top of the window, so only the end of an unfinished block is shown. */
const MAX_PREVIEW_ROWS = 12;

export interface TerminalOptions {
  chat: string;
  /** Without an input stream, the adapter only prints. */
  input?: NodeJS.ReadStream;
  output: NodeJS.WriteStream;
  /** Called for every status line. Returns the goal's progress and the count of ended model calls, retries included. */
  progress?(): { goal?: string; modelCalls: number };
  /** Called on Ctrl-C at the prompt. Without a prompt, Ctrl-C is an ordinary SIGINT, which is left to the caller. */
  onInterrupt?(): void;
  /** The input has ended, and the host has received all of it. A command may still be running. */
  onEnd?(): void;
}

/** A message from whoever sits at this terminal. */
export function typedInto(chat: string, text: string): Incoming {
  return { id: randomId(), chat, sender: { id: "local", name: "You" }, text, isPrivate: true, isTrusted: true };
}

export function createTerminalAdapter(options: TerminalOptions): Adapter {
  const { chat, input, output, progress, onInterrupt = () => {}, onEnd } = options;
  const screen = new Screen(output);
  const replies = new StreamedReplies((markdown) => print(renderTerminal(markdown, output)));
  let status: string | undefined;
  let step = "";
  const receiving = new PQueue({ concurrency: 1 });
  let stopReading: (() => void) | undefined;

  function print(...parts: string[]): void {
    const text = parts.filter((part) => part !== "").join("\n");
    if (text !== "") screen.print(`${text}\n\n`);
  }

  function showLive(): void {
    if (!output.isTTY) return;
    const width = Math.max(1, columnsOf(output) - 1);
    const height = Math.max(1, Math.min(MAX_PREVIEW_ROWS, Math.floor((output.rows || Infinity) / 2)));
    const preview = harmless(replies.unfinished.slice(-width * height)).match(new RegExp(`.{1,${width}}`, "gu")) ?? [];
    const line = status && oneLine(harmless(status), width);
    screen.setLive([...preview.slice(-height), ...(line ? [dim(line, output)] : [])]);
  }

  async function receive(host: Host, text: string): Promise<void> {
    try {
      const acceptance = await host.receive(typedInto(chat, text));
      if (acceptance.status === "refused") print(harmless(acceptance.notice ?? ""));
    } catch (error) {
      print(harmless(`That message was not saved: ${messageOf(error)}. Send it again.`));
    }
  }

  async function show(message: Outgoing): Promise<string> {
    const shown = input ? message : withoutAdvice(message);
    print(renderTerminal(replies.withoutStreamed(shown.markdown), output), ...extrasOf(shown));
    showLive();
    return message.id;
  }

  const live: Pick<Adapter, "stream" | "showStatus"> = {
    stream(from, text) {
      if (from !== chat) return;
      replies.add(text);
      showLive();
    },
    showStatus(from, line) {
      if (from !== chat) return;
      const { goal, modelCalls } = progress?.() ?? {};
      status = [goal, line].filter(Boolean).join(" · ");
      // The same status is also sent in the middle of a reply, so only a new step ends the reply.
      if (step !== `${modelCalls} ${line}`) replies.finish();
      step = `${modelCalls} ${line}`;
      showLive();
    },
  };

  return {
    platform: "terminal",
    async start(host) {
      if (!input) return;
      stopReading = readMessages({
        input,
        output,
        screen,
        commands: host.commands,
        onMessage: (text) => void receiving.add(() => receive(host, text)),
        onInterrupt,
        onEnd: () => void receiving.onIdle().then(onEnd),
      });
    },
    async stop() {
      stopReading?.();
      replies.finish();
      status = undefined;
      showLive();
      await receiving.onIdle();
    },
    health: () => ({ ok: true, detail: input ? "reading" : "printing" }),
    prepare: (_chat, message) => [() => show(message)],
    showCommand(from, command) {
      if (from !== chat || !input) return;
      replies.finish();
      print(dim(commandLine(command), output));
      showLive();
    },
    ...(output.isTTY ? live : {}),
  };
}
