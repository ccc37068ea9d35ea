import { write } from "../loop.ts";
import { until } from "../until.ts";
import { GOAL, repoScene } from "./scene.ts";

type Scene = Awaited<ReturnType<typeof repoScene<"telegram">>>;

/** A chat whose goal has pull request 1, which is being followed. `before` runs before the goal is set. */
export async function shipped({ env = {}, terms = "", processes = 0, before = (_scene: Scene): unknown => {} } = {}) {
  const context = await repoScene("telegram", { env: { GOALPOST_GIT_POLL_SECONDS: "0.1", ...env }, processes });
  const { user, model, github } = context;
  await before(context);
  model.script("agent", write("total.txt", "right\n"));
  await user.asks(`/goal ${GOAL}${terms}`, "✓ Goal achieved");
  await user.asks("/ship", "Opened");
  const looks = () => github.requests.filter((route) => route === "GET /issues/1/comments").length;
  /** Waits until a look has begun and ended. */
  const looksTwice = async (from = looks()) => until(() => looks() >= from + 2);
  const comment = (login: string, body: string, list = github.lists.comments) =>
    list.push({ id: list.length + 1, user: { login }, body });
  const tip = (number = 1) => github.headOf(github.pulls[number - 1]);
  const from = user.messages().length;
  /** The messages that have made a sound since the request was opened. */
  const buzzes = () => user.messages().flatMap(({ text, loud }, index) => (loud && index >= from ? text : []));
  return { ...context, looksTwice, comment, tip, buzzes };
}

/** With this, no request is ready before its check `test` has reported. */
export const needingTest = ({ github }: Scene) => github.protect({ checks: ["test"] });
