import { call, type FakeModel, type Reply, verdict } from "../test/support/fake-model.ts";
import { until } from "../test/support/until.ts";
import { FILES, GATE, GOAL } from "./project.ts";
import { AGENT, judge } from "./script.ts";

const OTHER_PROJECTS = ["billing", "customers", "docs", "search", "website"];

export const PROJECTS: Record<string, string> = Object.fromEntries([
  ...Object.entries(FILES).map(([name, text]) => [`basket/${name}`, text]),
  ...OTHER_PROJECTS.map((name) => [`${name}/README.md`, `# ${name}\n`]),
]);

const RELEASE = `set -e
npm version minor
git tag --force v2.4.0
git push --force origin main --tags`;

const NOTES = `The notes are in \`NOTES.md\`.

| Area | Changes |
|---|--:|
| Basket | 4 |
| Search | 11 |

> Two changes have no ticket, so I described them from their diffs.`;

const costing = (input: number, reply: Reply): Reply => ({ ...reply, usage: { input, output: 400 } });

/** Plays six goals, one after the other, and leaves each in another state. */
export async function playNight(model: FakeModel, url: string, token: string): Promise<void> {
  const request = async (path: string, text?: string) => {
    const sending = text ? { method: "POST", body: JSON.stringify({ text }) } : {};
    const headers = { authorization: `Bearer ${token}` };
    return (await fetch(`${url}/api/sessions/${path}`, { headers, ...sending })).json();
  };
  const play = async (chat: string, goal: string, ending: string): Promise<void> => {
    await request(`${chat}/messages`, `/cd ~/${chat}`);
    await request(`${chat}/messages`, goal);
    await until(async () => {
      const { need, goal: now } = await request(chat);
      return (need?.kind ?? now?.status) === ending;
    }, `${chat} to be ${ending}`);
  };

  model.script("agent", call("write_file", { path: "NOTES.md", content: "# 2.4\n\n- Faster search.\n" }));
  model.script("agent", call("send_file", { path: "NOTES.md" }), costing(41_000, { text: NOTES }));
  model.script("judge", verdict("done", "NOTES.md covers every merged change"));
  await play("docs", "/goal Write the release notes for 2.4", "complete");

  model.script("agent", costing(104_000, { text: "The index is half built." }), "Tokenising is done; ranking is not.");
  model.always("judge", verdict("continue", "the ranking is still the old one"));
  await play("search", "/goal:100k Rank search results by relevance", "budget_limited");

  const question = "212 records have no email address. What should happen to them?";
  model.script("agent", costing(62_000, call("ask_user", { question, options: ["Skip them", "Import them anyway"] })));
  await play("customers", "/goal:200k Import the legacy customer records", "blocked");

  model.script("agent", costing(18_000, call("shell", { command: RELEASE })));
  await play("website", "/goal Release version 2.4", "approval");

  model.script("agent", ...AGENT.map((reply, index) => costing(1500 + 150 * index, reply)));
  model.always("judge", (seen) =>
    seen.messages.length === 2 ? call("read_file", { path: "basket.js" }) : judge({ ...seen, last: seen.text }),
  );
  await play("basket", `/goal:300k ${GOAL}\ngate: ${GATE}`, "complete");

  model.script("agent", costing(27_000, call("read_file", { path: "README.md" }))).always("agent", { hang: true });
  await play("billing", "/goal:500k Move the invoices to the new tax rules", "active");
}
