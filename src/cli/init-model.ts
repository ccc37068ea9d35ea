import { autocomplete, select } from "@clack/prompts";
import { ANTHROPIC_BASE_URL, OPENAI_BASE_URL } from "../settings/models.ts";
import { modelAndKey, provider } from "./checks/models.ts";
import {
  answer,
  askSecret,
  askText,
  askWhatNow,
  checkAloud,
  isMalformed,
  problemWith,
  type Texts,
} from "./questions.ts";

const PROVIDERS = [
  { label: "OpenAI", value: OPENAI_BASE_URL },
  { label: "OpenRouter", value: "https://openrouter.ai/api/v1" },
  { label: "Gemini", value: "https://generativelanguage.googleapis.com/v1beta/openai" },
  { label: "DeepSeek", value: "https://api.deepseek.com" },
  { label: "Anthropic", value: ANTHROPIC_BASE_URL },
  { label: "Ollama on this machine", value: "http://localhost:11434/v1" },
];
const SHOWN_MODELS = 10;
const AGAIN = {
  address: "Change the provider or its address",
  key: "Enter the key again",
  model: "Choose another model",
};
type Question = keyof typeof AGAIN;

/** Asks for the address, key and model. A failed check leads back to the answer at fault, and the others are kept. */
export async function askForModel(known: Texts): Promise<Texts> {
  const answers: Texts = {};
  const all = (): Texts => ({ ...known, ...answers });
  let models: string[] = [];
  let needsModel = true;
  let next: Question | undefined = "address";
  while (next) {
    if (next === "address") {
      answers.OPENAI_BASE_URL = await askForAddress(all());
      needsModel = true;
    }
    if (next !== "model") {
      answers.OPENAI_API_KEY = await askForKey(known, answers);
      const found = await checkAloud(provider, all());
      models = found.models ?? [];
      if (found.level === "failed") {
        next = await askWhichAgain(found.isKeyRefused ? ["key", "address"] : ["address", "key"]);
        if (next) continue;
      }
    }
    if (needsModel || next === "model") answers.GOALPOST_MODEL = await askForName(all(), models);
    needsModel = false;
    const { level, isKeyRefused } = await checkAloud(modelAndKey, all());
    if (level !== "failed") break;
    next = await askWhichAgain(isKeyRefused ? ["key", "model", "address"] : ["model", "key", "address"]);
  }
  return answers;
}

function askWhichAgain(likeliestFirst: Question[]): Promise<Question | undefined> {
  return askWhatNow(likeliestFirst.map((value) => ({ label: AGAIN[value], value })));
}

async function askForAddress(texts: Texts): Promise<string> {
  const current = texts.OPENAI_BASE_URL ?? OPENAI_BASE_URL;
  const initialValue = PROVIDERS.some(({ value }) => value === current) ? current : "";
  const options = [...PROVIDERS, { label: "Another OpenAI-compatible server", value: "" }];
  return (
    (await answer(select({ message: "Provider", options, initialValue }))) ||
    askText("Its address, which usually ends in /v1", initialValue ? "" : current, (address) =>
      // The scheme is never guessed, since http:// would send the key in the clear.
      /^https?:\/\//i.test(address)
        ? problemWith("OPENAI_BASE_URL", { ...texts, OPENAI_BASE_URL: address })
        : "Start it with https://, or with http:// for a server on your own network.",
    )
  );
}

async function askForKey(known: Texts, answers: Texts): Promise<string> {
  // One provider's key is never offered to another.
  const kept = answers.OPENAI_BASE_URL === (known.OPENAI_BASE_URL ?? OPENAI_BASE_URL) && known.OPENAI_API_KEY;
  const hint = kept ? "Enter keeps the current one" : "a local server needs none";
  for (;;) {
    const key = (await askSecret(`API key (${hint})`)) || kept || "";
    if (!isMalformed("OPENAI_API_KEY", { ...known, ...answers, OPENAI_API_KEY: key })) return key;
  }
}

async function askForName(texts: Texts, models: readonly string[]): Promise<string> {
  const problemOf = (name: string): string | undefined =>
    problemWith("GOALPOST_MODEL", { ...texts, GOALPOST_MODEL: name });
  if (models.length === 0) return askText("Model (one that can call tools)", texts.GOALPOST_MODEL, problemOf);
  let typed = "";
  return answer(
    autocomplete<string>({
      message: "Model (one that can call tools; type to search, or to name another)",
      maxItems: SHOWN_MODELS,
      initialValue: models.find((name) => name === texts.GOALPOST_MODEL),
      options() {
        // The focus would stay on an earlier match, and Enter after "gpt-5" would choose "gpt-5-mini".
        if (typed !== this.userInput) this.focusedValue = undefined;
        typed = this.userInput;
        return choicesFor(typed.trim(), models);
      },
      filter: () => true,
      validate: (name) => problemOf(String(name ?? "")),
    }),
  );
}

/** The exact name comes first. A list may be incomplete, so what was typed is always among the choices. */
function choicesFor(typed: string, models: readonly string[]): { value: string; hint?: string }[] {
  const others = models
    .filter((name) => name !== typed && name.toLowerCase().includes(typed.toLowerCase()))
    .map((value) => ({ value }));
  if (typed === "") return others;
  return models.includes(typed) ? [{ value: typed }, ...others] : [...others, { value: typed, hint: "not listed" }];
}
