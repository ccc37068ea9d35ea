import { z } from "zod";
import { defineTool, type Tool } from "../../agent/tools/tool.ts";
import { suspiciousFiles } from "../../goal/changes.ts";
import type { Contract } from "../../goal/terms.ts";
import { Refusal } from "../../util/errors.ts";
import { head } from "../../util/text.ts";
import type { Change } from "../claim.ts";
import { isSource } from "../files/roles.ts";

const SHORTEST_EXCERPT = 500;
/** Under the cap on tool output, which would cut the middle out of a page. */
const PAGE_LENGTH = 11_000;

/** The goal's diff as the judge gets it. It notes which files the judge has been shown in full. */
export class JudgedDiff {
  private readonly readPaths = new Set<string>();

  private constructor(
    private readonly change: Change | undefined,
    /** Each file's part of the patch, with changed tests first. */
    private readonly parts: { path?: string; text: string }[],
  ) {}

  static async of(change: Change | undefined, contract: Contract): Promise<JudgedDiff> {
    if (!change) return new JudgedDiff(undefined, []);
    const { trees, from, to, changes } = change;
    const suspicious = suspiciousFiles(changes, contract).map(({ path }) => path);
    // Suspicious files are fetched separately, so that a large file cannot push a weakened test out of a cut patch.
    const patches = [
      suspicious.length > 0 ? await trees.patch(from, to, suspicious.slice(0, 100)) : "",
      await trees.patch(from, to),
    ];
    const pathOf = new Map(changes.map(({ path }) => [`a/${path} b/${path}`, path]));
    const parts = new Map<string, string>();
    for (const text of patches.flatMap((patch) => patch.split(/^diff --git /m).slice(1))) {
      const name = text.slice(0, text.indexOf("\n"));
      if (!parts.has(name)) parts.set(name, text);
    }
    const byFile = [...parts].map(([name, text]) => ({ path: pathOf.get(name), text }));
    return new JudgedDiff(change, byFile);
  }

  /** The start of each file's diff. The files share the room evenly. */
  excerpts(room: number): string[] {
    this.readPaths.clear();
    const shown = this.parts.slice(0, Math.floor(room / SHORTEST_EXCERPT));
    let left = room;
    // Shortest first, so that the room which short diffs leave goes to the long diffs.
    const excerpts = shown
      .toSorted((a, b) => a.text.length - b.text.length)
      .map(({ path, text }, index) => {
        const excerpt = head(text, Math.floor(left / (shown.length - index)));
        left -= excerpt.length;
        if (path && excerpt === text) this.readPaths.add(path);
        return excerpt;
      });
    const unread = this.unreadSource();
    const more = this.parts.length - shown.length;
    return [
      ...excerpts,
      ...(more > 0 ? [`(${more} more files left out)`] : []),
      ...(unread.length > 0 ? [`(Source that is cut or left out: ${head(unread.join(", "), room / 4)})`] : []),
    ];
  }

  /** Marks the files named in `subject`, a path or a command, as read by the judge. */
  noteRead(subject: string): void {
    for (const path of this.unreadSource())
      if (subject.split(/[\s"']/).some((word) => word === path || word.endsWith(`/${path}`))) this.readPaths.add(path);
  }

  unreadSource(): string[] {
    return (this.change?.changes ?? [])
      .filter(({ path, kind }) => kind !== "deleted" && isSource(path) && !this.readPaths.has(path))
      .map(({ path }) => path);
  }

  tool(): Tool {
    return defineTool({
      name: "diff",
      kind: "read",
      description: "Read the goal's whole diff, or that of one file or folder. A long one comes in pages, from 1.",
      input: z.object({ path: z.string().optional(), page: z.int().min(0).optional() }),
      run: ({ path, page }) => this.page(path, page || 1),
    });
  }

  private async page(path: string | undefined, number: number): Promise<string> {
    if (!this.change) throw new Refusal("There is no diff, because checkpoints are off. Read the files instead.");
    const { trees, from, to, changes } = this.change;
    const patch = await trees.patch(from, to, path ? [path.replace(/^\.\//, "")] : []);
    const [start, end] = [(number - 1) * PAGE_LENGTH, number * PAGE_LENGTH];
    const text = patch.slice(start, end);
    for (const { path } of changes) if (text.includes(`diff --git a/${path} b/${path}\n`)) this.readPaths.add(path);
    const pages = Math.ceil(patch.length / PAGE_LENGTH);
    return patch ? text + (pages > 1 ? `\n[Page ${number} of ${pages}.]` : "") : "No change there.";
  }
}
