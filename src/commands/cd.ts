import { readdir } from "node:fs/promises";
import { isUnfinished } from "../goal/goal.ts";
import { Conflict } from "../util/errors.ts";
import { code } from "../util/markdown.ts";
import { unquoted } from "./arguments.ts";
import { type Command, refuseWhileWorking } from "./command.ts";

const LISTED_FOLDERS = 30;

export const cd: Command = {
  name: "cd",
  description: "Show or pick the project folder",
  argument: { description: "A folder under the workspace; / is its top", suggestions: [] },
  usage: [["/cd [folder]", "show or pick the project folder"]],
  async run(context) {
    const { chat, argument } = context;
    if (!argument) return describe(chat.folder.path);
    refuseWhileWorking(context, "change the folder");
    if (isUnfinished(chat.record.goal)) {
      throw new Conflict("The unfinished goal belongs to this folder. Drop it with /goal clear first.");
    }
    const { path, subfolder } = await chat.folder.find(unquoted(argument));
    const reply = await describe(path);
    return (edit) => {
      const remarks = subfolder === (edit.record.folder ?? "") ? [] : edit.leaveWork();
      edit.record.folder = subfolder || undefined;
      edit.post([reply, ...remarks].join("\n"));
    };
  },
};

async function describe(folder: string): Promise<string> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const names = entries.filter((entry) => entry.isDirectory() && !entry.name.startsWith(".")).map(({ name }) => name);
  const more = names.length > LISTED_FOLDERS ? `, and ${names.length - LISTED_FOLDERS} more` : "";
  const inside =
    names.length > 0 ? `\nFolders here: ${names.slice(0, LISTED_FOLDERS).map(code).join(", ")}${more}` : "";
  return `Working in ${code(folder)}${inside}`;
}
