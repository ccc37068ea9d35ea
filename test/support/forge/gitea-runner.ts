import { expect } from "vitest";
import type { Json } from "../model/types.ts";
import { until } from "../until.ts";

export const WORKFLOW = {
  ".gitea/workflows/ci.yml":
    "name: CI\non: push\njobs:\n  test:\n    runs-on: tests\n    steps:\n      - run: npm test\n",
};

/** Speaks the protocol of Gitea's runner: takes the next job of `WORKFLOW`, runs nothing, and reports that it failed. */
export async function failNextJob(url: string, registrationToken: string, log: string) {
  const call = async (method: string, body: object, headers = {}): Promise<Json> => {
    const response = await fetch(`${url}/api/actions/runner.v1.RunnerService/${method}`, {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
      body: JSON.stringify(body),
    });
    const answer = await response.json();
    expect(response.status, JSON.stringify(answer)).toBe(200);
    return answer;
  };
  const { runner } = await call("Register", { name: "tests", token: registrationToken, labels: ["tests"] });
  const login = { "x-runner-uuid": runner.uuid, "x-runner-token": runner.token };
  const task = await until(async () => (await call("FetchTask", {}, login)).task, "Gitea to queue the job");
  const time = new Date().toISOString();
  const rows = log.split("\n").map((content) => ({ time, content }));
  await call("UpdateLog", { taskId: task.id, index: 0, rows, noMore: true }, login);
  await call("UpdateTask", { state: { id: task.id, result: "RESULT_FAILURE", stoppedAt: time } }, login);
}
