import { createInterface, type Key } from "node:readline";
import type { CommandInfo } from "../adapter.ts";
import type { Screen } from "./screen.ts";

const PROMPT = "> ";
const CONTINUED_PROMPT = "… ";
/** These commands end the input as Ctrl-D does, so the gateway never sees them. */
const LEAVE_COMMANDS = ["/exit", "/quit"];
const MARK_PASTES = "\x1b[?2004h";
const STOP_MARKING_PASTES = "\x1b[?2004l";

export interface InputOptions {
  input: NodeJS.ReadStream;
  output: NodeJS.WriteStream;
  screen: Screen;
  commands: readonly CommandInfo[];
  onMessage(text: string): void;
  onInterrupt(): void;
  onEnd(): void;
}

/** Reads one message per line. A paste or a trailing backslash continues the message. Returns a stop function. */
export function readMessages(options: InputOptions): () => void {
  const { input, output, screen, commands } = options;
  const terminal = Boolean(input.isTTY && output.isTTY);
  let lines: string[] = [];
  let isPasting = false;
  let hasLeft = false;

  const editor = createInterface({
    input,
    output: terminal ? output : undefined,
    terminal,
    prompt: PROMPT,
    crlfDelay: Infinity,
    completer: (line: string) => [completions(commands).filter((option) => option.startsWith(line)), line],
  });

  function submit(): void {
    const text = lines.join("\n").trim();
    lines = [];
    // The editor still hands over the lines that it had read before it was closed.
    if (text === "" || hasLeft) return;
    hasLeft = LEAVE_COMMANDS.includes(text.toLowerCase());
    if (hasLeft) editor.close();
    else options.onMessage(text);
  }

  function prompt(): void {
    if (!screen.editor) return;
    editor.setPrompt(lines.length > 0 ? CONTINUED_PROMPT : PROMPT);
    if (isPasting) editor.prompt(true);
    else screen.print("");
  }

  function onKey(_text: string | undefined, { name, ctrl }: Key): void {
    if (name === "paste-start" || name === "paste-end") isPasting = name === "paste-start";
    if (name === "paste-end") screen.print("");
    // These keys make the editor leave its row.
    if (name === "return" || name === "enter" || name === "tab" || (ctrl && name === "l")) screen.hideLive();
  }

  function release(): void {
    if (!screen.editor) return;
    input.off("keypress", onKey);
    screen.dropEditor();
    output.write(STOP_MARKING_PASTES);
  }

  editor.on("line", (line) => {
    const isContinued = !isPasting && line.endsWith("\\");
    lines.push(isContinued ? line.slice(0, -1) : line);
    if (!isPasting && !isContinued) submit();
    prompt();
  });
  editor.on("SIGINT", () => {
    lines = [];
    isPasting = false;
    editor.write(null, { ctrl: true, name: "e" });
    editor.write(null, { ctrl: true, name: "u" });
    prompt();
    options.onInterrupt();
  });
  const onClose = (): void => {
    release();
    submit();
    options.onEnd();
  };
  editor.once("close", onClose);

  if (terminal) {
    input.prependListener("keypress", onKey);
    output.write(MARK_PASTES);
    screen.editor = editor;
    prompt();
  }
  return () => {
    release();
    editor.off("close", onClose).close();
  };
}

function completions(commands: readonly CommandInfo[]): string[] {
  const known = commands.flatMap(({ name, argument }) => [
    `/${name}`,
    ...(argument?.suggestions ?? []).map((suggestion) => `/${name} ${suggestion}`),
  ]);
  return [...known, ...LEAVE_COMMANDS];
}
