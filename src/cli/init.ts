import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { cancel, confirm, intro, log, outro, select } from "@clack/prompts";
import { PROFILES } from "../agent/acp/profiles.ts";
import { parseSettingsFile, withValues } from "../settings/file.ts";
import { mayBeOurs } from "../settings/load.ts";
import { processVariables } from "../settings/process-variables.ts";
import { expandPath } from "../settings/readers.ts";
import { defaultDataDir, placeOf, resolveSettings } from "../settings/resolve.ts";
import { saveSettingsFile } from "../settings/save.ts";
import { codeOf, messageOf, Refusal } from "../util/errors.ts";
import { findProgram } from "../workspace/paths.ts";
import { chooseSandbox } from "../workspace/sandbox/choose.ts";
import { discord, telegram } from "./checks/platforms.ts";
import { EXIT } from "./exit.ts";
import { askForGit } from "./init-git.ts";
import { askForModel } from "./init-model.ts";
import { askToRunUnconfined } from "./no-sandbox.ts";
import { adoptVariables } from "./process-variables.ts";
import { answer, askSecret, askWhatNow, Cancelled, checkAloud, isMalformed, type Texts } from "./questions.ts";

const BOTS = [
  { check: telegram, name: "TELEGRAM_BOT_TOKEN", source: "send /newbot to @BotFather" },
  { check: discord, name: "DISCORD_BOT_TOKEN", source: "discord.com/developers/applications, Bot" },
];

/** `insteadOf` is why `start` could not go on: the user is asked first, and gets that error by declining. */
export async function init({ config, insteadOf }: { config?: string; insteadOf?: Error }): Promise<number> {
  const file = config
    ? expandPath(config, placeOf(process.env, process.cwd()))
    : join(defaultDataDir(process.env), ".env");
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    throw new Refusal(
      `goalpost init asks questions, so it needs a terminal. Without one, copy .env.example to ${file}, fill it in and run goalpost doctor.`,
    );
  }
  const before = await readFile(file).catch((error) => {
    if (codeOf(error) === "ENOENT") return Buffer.alloc(0);
    throw new Refusal(`Cannot read ${file} (${messageOf(error)}). Name another file with --config.`);
  });
  const inherited = Object.entries(process.env).filter(([, value]) => value?.trim());
  const { values } = parseSettingsFile(before);
  await adoptVariables(processVariables(values, process.env, placeOf(process.env, process.cwd())));
  const known: Texts = { ...values, ...Object.fromEntries(inherited as string[][]) };

  intro("Set up Goalpost");
  let answers: Texts;
  try {
    const message = `No model is set yet. Set one up now, in ${file}?`;
    if (insteadOf && !(await answer(confirm({ message })))) throw insteadOf;
    answers = await interview(known);
    // The start that follows asks this itself.
    if (!insteadOf) Object.assign(answers, await askAboutSandbox(known));
  } catch (error) {
    if (!(error instanceof Cancelled)) throw error;
    cancel("Nothing was saved.");
    return EXIT.interrupted;
  }
  await saveSettingsFile(file, withValues(before, answers));
  log.success(`Saved in ${file}, which only you can read.`);

  const overridden = inherited.flatMap(([name, value]) => (name in answers && answers[name] !== value ? [name] : []));
  for (const name of overridden) log.warn(`${name} in this shell wins over the file. Unset it.`);
  // Starting would send one provider's key to another.
  if (insteadOf && overridden.length > 0) throw new Refusal(`Run \`unset ${overridden.join(" ")}\`, then start again.`);
  const local = resolve(".env");
  if (!config && local !== file && mayBeOurs(local, {})) {
    log.warn(`In this folder, goalpost start reads ${local} instead. Start elsewhere, or add --config ${file}`);
  }
  const agent = answers.GOALPOST_AGENT ?? "builtin";
  if (agent !== "builtin")
    log.warn(`Goalpost keeps a login of its own for ${agent}. Before the first goal, run: goalpost login ${agent}`);
  const hasBot = BOTS.some(({ name }) => answers[name]);
  if (hasBot) {
    log.info(
      "Nobody may use a new bot until you pair with it. The start prints a code:\nsend the bot /pair <code> in a private message.",
    );
  }
  outro(insteadOf ? "Starting." : `Next: goalpost ${hasBot ? "start" : "chat"}${config ? ` --config ${file}` : ""}`);
  return EXIT.ok;
}

async function interview(known: Texts): Promise<Texts> {
  const agent = await askForAgent(known);
  // An agent that was chosen before must not stay in charge of the new model.
  const cleared = Object.fromEntries(
    ["GOALPOST_AGENT", "GOALPOST_JUDGE_AGENT"].flatMap((name) =>
      known[name] || agent !== "builtin" ? [[name, agent]] : [],
    ),
  );
  const answers = agent === "builtin" ? await askForModel(known) : {};
  return { ...cleared, ...answers, ...(await askForBots(known)), ...(await askForGit(known)) };
}

async function askForAgent(known: Texts): Promise<string> {
  const found = Object.entries(PROFILES).filter(([, { program }]) => program && findProgram(program));
  for (const [name, profile] of Object.entries(PROFILES)) {
    if (profile.program && findProgram(name) && !findProgram(profile.program))
      log.info(
        `To let your ${name} do the work, install its adapter and run this again: npm install -g ${profile.package}`,
      );
  }
  if (found.length === 0) return "builtin";
  const options = [
    { label: "Goalpost's own agent", value: "builtin", hint: "with a model and an API key" },
    ...found.map(([value, { title }]) => ({
      label: title,
      value,
      hint: "uses the agent you have installed and signed in to",
    })),
  ];
  return answer(select({ message: "Who does the work?", options, initialValue: known.GOALPOST_AGENT }));
}

async function askForBots(known: Texts): Promise<Texts> {
  const answers: Texts = {};
  for (const { check, name, source } of BOTS) {
    const hint = known[name] ? "Enter keeps the current one" : `${source}; Enter skips`;
    for (;;) {
      const token = (await askSecret(`${check.name} token (${hint})`)) || known[name];
      if (!token) break;
      if (isMalformed(name, { ...known, [name]: token })) continue;
      const { level } = await checkAloud(check, { ...known, [name]: token });
      if (level === "failed" && (await askWhatNow([{ label: "Enter it again", value: "again" }]))) continue;
      answers[name] = token;
      break;
    }
  }
  return answers;
}

async function askAboutSandbox(known: Texts): Promise<Texts> {
  const { sandbox } = resolveSettings(known, process.cwd()).settings;
  if (sandbox.mode !== "auto") return {};
  const { state, detail } = await chooseSandbox(sandbox);
  if (state === "refusing") return (await askToRunUnconfined(detail)) ? { GOALPOST_SANDBOX: "off" } : {};
  log.info(detail);
  return {};
}
