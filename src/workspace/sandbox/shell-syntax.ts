import { forEachChild, parse, type SyntaxNode } from "unbash";

/** One simple command. Quotes are removed; variables and `$(…)` stay as written. */
export interface SimpleCommand {
  words: string[];
  /** The text of the command's here-document or here-string. */
  input: string;
  /** The command whose output is piped into this command. */
  source?: SimpleCommand;
}

/** A nested list is a subshell or a command substitution. */
export type Script = (SimpleCommand | Script)[];

const MAX_DEPTH = 200;

/** The commands in shell text, in the order they run. What follows a syntax error may be missing. */
export function parseScript(text: string): Script {
  return commandsIn(parse(text), 0);
}

function commandsIn(node: SyntaxNode, depth: number): Script {
  const script: Script = [];
  if (node.type === "For") {
    script.push({
      words: ["for", node.name.value, "in", ...(node.wordlist ?? []).map(({ value }) => value)],
      input: "",
    });
  }
  let source: SimpleCommand | undefined;
  forEachChild(node, (child) => {
    const inner = depth < MAX_DEPTH ? commandsIn(child, depth + 1) : [];
    for (const step of inner) script.push(step);
    const last = inner.at(-1);
    if (node.type === "Pipeline" && last && !Array.isArray(last)) source = Object.assign(last, { source });
  });
  if (node.type === "Subshell" || node.type === "Script") return depth > 0 ? [script] : script;
  if (node.type !== "Command") return script;
  const words = [...node.prefix, ...(node.name ? [node.name] : []), ...node.args].flatMap((part) => {
    if (part.type === "Assignment") return `${part.name}=${part.value.type === "Word" ? part.value.value : ""}`;
    return part.type === "Word" ? part.value : [];
  });
  const inputs = node.redirects.map((each) =>
    each.type === "HereDoc" ? each.body.text : each.type === "HereString" && each.target?.value,
  );
  return [...script, { words, input: inputs.findLast(Boolean) || "" }];
}
