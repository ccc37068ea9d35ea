import { accept } from "./accept.ts";
import { agent } from "./agent.ts";
import { approve, deny } from "./approve.ts";
import { cd } from "./cd.ts";
import type { Command } from "./command.ts";
import { diff } from "./diff.ts";
import { file } from "./file.ts";
import { goal } from "./goal/index.ts";
import { goals } from "./goals.ts";
import { help, start } from "./help.ts";
import { pair, whoami } from "./identity.ts";
import { machine } from "./machine.ts";
import { model } from "./model.ts";
import { newConversation } from "./new.ts";
import { project } from "./project.ts";
import { quiet } from "./quiet.ts";
import { repo } from "./repo.ts";
import { revise } from "./revise.ts";
import { schedule } from "./schedule.ts";
import { ship } from "./ship.ts";
import { skills } from "./skills.ts";
import { status } from "./status.ts";
import { stop } from "./stop.ts";
import { subgoal } from "./subgoal.ts";
import { task } from "./task.ts";
import { undo } from "./undo.ts";

/** The one command table. Parsing, /help, Telegram's menu and Discord's slash commands all come from it. */
export const commands: readonly Command[] = [
  goal,
  subgoal,
  stop,
  status,
  diff,
  revise,
  repo,
  ship,
  task,
  schedule,
  undo,
  accept,
  file,
  cd,
  project,
  model,
  agent,
  machine,
  approve,
  deny,
  goals,
  skills,
  newConversation,
  quiet,
  whoami,
  pair,
  help,
  start,
];
