import { oneLine } from "../../util/text.ts";
import type { Adapter, Outgoing } from "../adapter.ts";
import { type Span, type Styled, toStyled } from "../markdown/styled.ts";

const DEFAULT_COLUMNS = 80;
const MAX_COMMAND_LENGTH = 200;

/** The escape codes that turn each style on and off. */
const CODES: Record<Span["style"], [number, number]> = {
  bold: [1, 22],
  italic: [3, 23],
  strikethrough: [9, 29],
  code: [36, 39],
  pre: [36, 39],
  blockquote: [3, 23],
  link: [4, 24],
};

export function columnsOf(output: NodeJS.WriteStream): number {
  return output.columns || DEFAULT_COLUMNS;
}

export function hasColour(output: NodeJS.WriteStream): boolean {
  return output.isTTY && !process.env.NO_COLOR;
}

export function renderTerminal(markdown: string, output: NodeJS.WriteStream): string {
  const columns = columnsOf(output);
  const styled = toStyled(harmless(markdown), { canLink: () => false, columns });
  const text = output.isTTY ? wrapped(styled, columns) : styled.text;
  return (hasColour(output) ? coloured(text, styled.spans) : text).replace(/^\n+/, "").trimEnd();
}

/** A line break takes the place of a space, so the spans stay where they are. Code stays whole, to be copied. */
function wrapped({ text, spans }: Styled, columns: number): string {
  const isCode = (at: number): boolean =>
    spans.some(({ style, start, end }) => (style === "pre" || style === "code") && start <= at && at < end);
  // Matches the words of an overlong line that fit a row, or else the rest of the line.
  const rows = new RegExp(`(?=.{${columns}})(.{1,${Math.max(1, columns - 1)}}) |.+`, "g");
  return text.replace(rows, (all, row: string | undefined, at: number) =>
    row === undefined || isCode(at + row.length) ? all : `${row}\n`,
  );
}

function coloured(text: string, spans: readonly Span[]): string {
  const codes = spans
    .flatMap(({ style, start, end }) => [
      { at: start, code: CODES[style][0] },
      { at: end, code: CODES[style][1] },
    ])
    .sort((a, b) => a.at - b.at);
  const pieces = codes.map(({ at, code }, index) => `${text.slice(codes[index - 1]?.at, at)}\x1b[${code}m`);
  return pieces.join("") + text.slice(codes.at(-1)?.at);
}

export function dim(text: string, output: NodeJS.WriteStream): string {
  return hasColour(output) ? `\x1b[2m${text}\x1b[22m` : text;
}

/** A call that was refused or timed out has failed without an exit code. */
export function commandLine({ summary, failed, exitCode }: Parameters<Required<Adapter>["showCommand"]>[1]): string {
  const outcome = exitCode ? ` (exit ${exitCode})` : failed ? " (failed or not run)" : "";
  return `$ ${oneLine(harmless(summary), MAX_COMMAND_LENGTH)}${outcome}`;
}

/** Strips the advice and the buttons, for a reader who cannot reply. */
export function withoutAdvice(message: Outgoing): Outgoing {
  const markdown = (message.advice ?? []).reduce((text, advice) => text.replace(advice, ""), message.markdown);
  return { ...message, markdown, buttons: [] };
}

/** The lines that stand in for a message's file and buttons. */
export function extrasOf({ file, buttons = [] }: Outgoing): string[] {
  const hints = buttons.flatMap(({ label, typed }) => (typed === label ? label : typed ? `${label}: ${typed}` : []));
  return [file ? `File: ${file.path}` : "", hints.join(" · ")].filter((line) => line !== "").map(harmless);
}

/** Text from a model or a tool must not move the cursor, retitle the window or reorder what is shown. */
export function harmless(text: string): string {
  return text
    .replace(/\r\n?/g, "\n")
    .replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (control) =>
      control < " " ? String.fromCharCode(0x2400 + control.charCodeAt(0)) : "\ufffd",
    );
}
