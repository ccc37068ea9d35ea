import { expect, test } from "vitest";
import { GitFailure } from "../../src/forge/git/failure.ts";

const violation = (rule: string) => `remote: error: GH013: Repository rule violations found for refs/heads/goalpost/fix.
remote: Review all repository rules at https://github.com/ada/shop/rules?ref=refs%2Fheads%2Fgoalpost%2Ffix
remote:
remote: - ${rule}
remote:   Found 9 violations:
${"remote:   0123456789012345678901234567890123456789\n".repeat(9)}To https://github.com/ada/shop
 ! [remote rejected] 0123456 -> goalpost/fix (push declined due to repository rule violations)`;

test.each([
  ["Commits must have verified signatures.", "Goalpost signs none"],
  ["Commit author email address must end with a matching pattern: @shop.io", "Set GOALPOST_GIT_AUTHOR"],
  ["Push cannot contain secrets", "has found a secret"],
  ["Cannot create ref due to creations being restricted.", "whatever the token's rights"],
])("GH013 for %j is quoted, with its own advice", (rule, advice) => {
  const { message, isRejection } = new GitFailure("push", violation(rule));
  expect(message).toContain(rule);
  expect(message).toContain(advice);
  expect(isRejection).toBe(true);
});

test.each([
  "a Personal Access Token to create or update workflow `.github/workflows/ci.yml` without `workflow` scope",
  "a GitHub App to create or update workflow `.github/workflows/ci.yml` without `workflows` permission",
])("a changed workflow names the right that it needs: %s", (reason) => {
  const { message } = new GitFailure("push", ` ! [remote rejected] 0123456 -> fix (refusing to allow ${reason})`);
  expect(message).toMatch(/ci\.yml.*right to write Workflows.*workflow scope\. Then send \/ship again\.$/);
});

test("a read-only ssh key is not blamed on the token", () => {
  const { message, isDenial } = new GitFailure("push", "ERROR: Permission to ada/shop.git denied to deploy key");
  expect([message, isDenial]).toEqual([expect.stringMatching(/ssh key .* the right to write/), true]);
});
