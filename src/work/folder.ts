import { stat } from "node:fs/promises";
import { isAbsolute, join, relative } from "node:path";
import { type Skill, type SkillSurvey, surveySkills } from "../agent/skills.ts";
import type { Settings } from "../settings/settings.ts";
import { Conflict, Refusal } from "../util/errors.ts";
import type { FolderLocks } from "../workspace/folder-locks.ts";
import type { Workspaces } from "../workspace/index.ts";
import { isInside, realPath } from "../workspace/paths.ts";
import type { ProcessInfo, ProjectWorkspace } from "../workspace/types.ts";

/** What /cd has picked, and the root that takes the workspace's place. */
interface Place {
  folder?: string;
  root?: string;
}

/** The folder that a chat works in. */
export class Folder {
  /** The chat's own part of the data folder. */
  readonly home: string;
  private opened: { path: string; workspace: Promise<ProjectWorkspace> } | undefined;

  constructor(
    private readonly chat: string,
    private readonly place: () => Place,
    private readonly parts: { settings: Settings; workspaces: Workspaces; locks: FolderLocks },
  ) {
    this.home = parts.workspaces.home(chat);
  }

  /** The top of what /cd can reach. */
  get root(): string {
    return this.pathOf({ root: this.place().root });
  }

  get path(): string {
    return this.pathOf(this.place());
  }

  pathOf({ folder = "", root }: Place): string {
    return join(root ?? this.parts.settings.workspace ?? join(this.home, "workspace"), folder);
  }

  workspace(): Promise<ProjectWorkspace> {
    if (this.opened?.path !== this.path) {
      this.opened = { path: this.path, workspace: this.open() };
      this.opened.workspace.catch(() => {
        this.opened = undefined;
      });
    }
    return this.opened.workspace;
  }

  /** Resolves to undefined if the workspace was never opened, in which case no process can be running there. */
  async ifOpened(): Promise<ProjectWorkspace | undefined> {
    return this.opened?.workspace.catch(() => undefined);
  }

  async runningProcesses(): Promise<ProcessInfo[]> {
    return (await this.ifOpened())?.processes.running() ?? [];
  }

  async skills(path?: string): Promise<Skill[]> {
    return (await this.surveySkills(path)).skills;
  }

  surveySkills(path: string = this.path): Promise<SkillSurvey> {
    return surveySkills({ folder: path, dataDir: this.parts.settings.dataDir });
  }

  /** Refuses if another chat's goal is working on these files. */
  lock(path: string = this.path): void {
    const holder = this.parts.settings.workspace && this.parts.locks.lock(path, this.chat);
    if (holder) {
      throw new Conflict(
        `Another goal is running in this folder, from ${holder}.`,
        "Stop it, or pick a folder with /cd.",
      );
    }
  }

  /** The folder that a user means by `name`. Refuses a folder that the chat may not work in. */
  async find(name: string): Promise<{ path: string; subfolder: string }> {
    const root = realPath(this.root);
    const candidates = [isAbsolute(name) ? name : join(this.path, name), join(root, name.replace(/^~/, ""))];
    const inside = candidates.map((path) => realPath(path)).filter((path) => isInside(path, root));
    if (inside.length === 0) throw new Refusal(`${name} is outside the workspace, ${root}. Pick a folder under it.`);
    for (const path of inside) {
      if (path !== root && !(await stat(path).catch(() => undefined))?.isDirectory()) continue;
      await this.parts.workspaces.open(this.chat, path);
      return { path, subfolder: relative(root, path) };
    }
    throw new Refusal(`There is no folder ${name} in the workspace. Send /cd to see the ones here.`);
  }

  private async open(): Promise<ProjectWorkspace> {
    if (this.place().folder && !isInside(realPath(this.path), realPath(this.root))) {
      throw new Refusal(`${this.path} now leads outside the workspace.`, "Pick another folder with /cd.");
    }
    return this.parts.workspaces.open(this.chat, this.path);
  }
}
