import type { Seen } from "./types.ts";

const REMEMBERED = 30;

/** The answer of a model that writes a pull request. */
export function writing(title: string, description: string, commit = title, more = ""): string {
  return `<title>${title}</title>\n<commit>${commit}</commit>\n<description>\n${description}\n</description>${more}`;
}

/**
 * The default writer. A real one is never shown the objective, and arrives at a title like it from the diff. This one
 * takes the objective's first line from the judge's or the agent's requests, so a scenario can find a request by its title.
 */
export class Writer {
  private heard: { objective: string; blobs: string[] }[] = [];

  overhear({ role, messages }: Seen): void {
    if (role !== "agent" && role !== "judge") return;
    const text = messages.findLast((each) => each.text.includes("<goal>\nObjective: "))?.text ?? "";
    const objective = /<goal>\nObjective: (.{1,72})/.exec(text)?.[1];
    if (objective) this.heard = [...this.heard.slice(1 - REMEMBERED), { objective, blobs: blobsIn(text) }];
  }

  answer({ last }: Seen): string {
    const part = (tag: string) => new RegExp(`<${tag}>\n(.*?)\n</${tag}>`, "s").exec(last)?.[1] ?? "";
    const filesIn = (tag: string) =>
      [...part(tag).matchAll(/^diff --git a\/(\S+)/gm)].map(([, path]) => path).join(", ");
    // Several goals may be at work at once, and the judge of this one has seen the same diff.
    const [blob] = blobsIn(part("diff"));
    const { objective = "Change the files" } =
      this.heard.findLast(({ blobs }) => blobs.includes(blob)) ?? this.heard.at(-1) ?? {};
    const title = part("earlier").split("\n")[0] || objective;
    const isRound = part("earlier") && part("unpushed");
    return writing(title, `This changes ${filesIn("diff")}.`, isRound ? `Rework ${filesIn("unpushed")}` : title);
  }
}

function blobsIn(text: string): string[] {
  return [...text.matchAll(/\ba\/(\S+) b\/.*?index (\w+\.\.\w+)/gs)].map(([, path, ids]) => `${path} ${ids}`);
}
