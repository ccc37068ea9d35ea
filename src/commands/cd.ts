import type { Edit } from "../chat/edit.ts";
import { isUnfinished } from "../goal/goal.ts";
import { firstFew } from "../goal/views/phrases.ts";
import { Conflict } from "../util/errors.ts";
import { code } from "../util/markdown.ts";
import { visibleFolders } from "../work/files/visible-folders.ts";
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
      enter(edit, subfolder);
      edit.post(reply);
    };
  },
  async prepareMove({ chat, argument }) {
    const { path, subfolder } = await chat.folder.find(argument);
    return { path, arrive: (edit) => enter(edit, subfolder) };
  },
};

function enter(edit: Edit, subfolder: string): void {
  if (subfolder !== (edit.record.folder ?? "")) edit.leaveWork();
  edit.record.folder = subfolder || undefined;
}

async function describe(folder: string): Promise<string> {
  const names = await visibleFolders(folder);
  const inside = names.length > 0 ? `\nFolders here: ${firstFew(names.map(code), LISTED_FOLDERS)}` : "";
  return `Working in ${code(folder)}${inside}`;
}
