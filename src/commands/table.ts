import { accept } from "./accept.ts";
import { approve, deny } from "./approve.ts";
import { cd } from "./cd.ts";
import { agent, model } from "./choosing.ts";
import type { Command } from "./command.ts";
import { diff } from "./diff.ts";
import { excuse } from "./excuse.ts";
import { file } from "./file.ts";
import { goal } from "./goal/index.ts";
import { help, start } from "./help.ts";
import { pair, whoami } from "./identity.ts";
import { newConversation } from "./new.ts";
import { plan } from "./plan.ts";
import { project } from "./project.ts";
import { prove } from "./prove.ts";
import { quiet } from "./quiet.ts";
import { revise } from "./revise.ts";
import { skills } from "./skills.ts";
import { status } from "./status.ts";
import { stop } from "./stop.ts";
import { subgoal } from "./subgoal.ts";
import { undo } from "./undo.ts";

/** Parsing, /help, Telegram's menu and Discord's slash commands all come from this one table. */
export function commandTable(ofFeatures: readonly Command[]): Command[] {
  return [
    ...[goal, plan, subgoal, stop, status, diff, revise, prove],
    ...ofFeatures,
    ...[undo, accept, excuse, file, cd, project, model, agent, approve, deny],
    ...[skills, newConversation, quiet, whoami, pair, help, start],
  ];
}
