import type { AssistantMessage, Message, ModelRequest } from "./model.ts";

/** How models mark a call for their server's parser, such as `<tool_call>`, `<function=shell>` or `[TOOL_CALLS]`. */
const MARKUP = /<[|｜]?(?:tool[_▁]?calls?|function(?:_calls?)?[=>]|invoke name=|DSML|python_tag)|\[TOOL_CALLS\]/i;
/** Matches the start of `{"name": "shell", "arguments": …}`, in a code block or not. */
const BARE_CALL =
  /^(?:```\w*\s+)?\[?\{\s*"(?:name|tool|function)":\s*"([\w-]+)",\s*"(?:arguments|parameters|args|input)"/;

const CORRECTION =
  "[You wrote a tool call as text, so nothing ran. Make it through the tool-calling interface, with no markup in your reply.]";

/** Whether the reply is a tool call that arrived as text. Markup inside code is only quoted, and does not count. */
export function isWrittenCall({ text, calls }: AssistantMessage, { tools = [], forbidCalls }: ModelRequest): boolean {
  if (calls.length > 0 || forbidCalls) return false;
  const prose = text.replace(/```.*?```|`[^`\n]*`/gs, "");
  const marked = prose.slice(MARKUP.exec(prose)?.index ?? prose.length);
  const bare = BARE_CALL.exec(text)?.[1];
  return tools.some(({ name }) => name === bare || marked.includes(name));
}

export function correctionOf(reply: AssistantMessage): Message[] {
  return [reply, { role: "user", text: CORRECTION }];
}

export function describeWrittenCalls(model: string): string {
  return `${model} keeps writing its tool calls as text, so none can run. Turn on the server's tool parser (--jinja for \
llama.cpp, --enable-auto-tool-choice and --tool-call-parser for vLLM), or pick a model that can call tools.`;
}
