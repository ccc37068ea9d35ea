import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { findProgram } from "../../src/workspace/paths.ts";
import { BACK_ENDS, setUp, works, write } from "./setup.ts";

const NODE_PROJECT = {
  "package.json": '{ "scripts": { "test": "node test.js" }, "dependencies": { "is-number": "7.0.0" } }',
  "test.js":
    'fs = require("fs"); fs.mkdirSync(require("os").homedir() + "/.goalpost-runner"); require("is-number")(1);',
};
/** Each installs a dependency with the toolchain and the registry that this user has set up, and then runs tests. */
const PROJECTS = {
  npm: { needs: "npm", files: NODE_PROJECT, command: "npm install --no-audit && npm test", says: "node test.js" },
  pnpm: {
    needs: "npm",
    files: NODE_PROJECT,
    command: "npx -y pnpm@10 install && npx -y pnpm@10 test",
    says: "+ is-number",
  },
  pip: {
    needs: "python3",
    files: { "test_a.py": "import six, unittest\nclass A(unittest.TestCase):\n  def test(self): assert six.PY3" },
    command: "python3 -m venv .venv && .venv/bin/pip install six==1.16.0 && .venv/bin/python -m unittest",
    says: "Ran 1 test",
  },
  cargo: {
    needs: "cargo",
    files: {
      "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nitoa = "1"',
      "src/lib.rs": '#[test]\nfn a() { assert_eq!(itoa::Buffer::new().format(1), "1"); }',
    },
    command: "cargo test --lib",
    says: "1 passed",
  },
  go: {
    needs: "go",
    files: {
      "go.mod": "module example.com/tiny\n\ngo 1.19",
      "main.go":
        'package main\nimport "github.com/mitchellh/go-wordwrap"\nfunc main() { print(wordwrap.WrapString("it ran", 3)) }',
      "main_test.go": 'package main\nimport "testing"\nfunc TestA(t *testing.T) { main() }',
    },
    command: "go get github.com/mitchellh/go-wordwrap@v1.0.1 && go test -vet=off && go install && tiny",
    says: "it\nran",
  },
  Maven: {
    needs: "mvn",
    files: {
      "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
        <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
        </project>`,
      "src/test/java/ATest.java": `public class ATest { @org.junit.Test public void writes() throws Exception {
        java.io.File.createTempFile("abc", null).delete();
        org.junit.Assert.assertTrue(new java.io.File(System.getProperty("user.home"), ".goalpost-runner").mkdir()); } }`,
    },
    command: "mvn -B -ntp test",
    says: "Tests run: 1, Failures: 0, Errors: 0",
  },
};

// Under /tmp, the data folder would not be where it is for a user.
let root: string;
beforeAll(() => {
  root = realpathSync(mkdtempSync(join(homedir(), "goalpost-test-")));
  // Go makes its downloads read-only.
  return () => void execFileSync("sh", ["-c", 'chmod -R u+w "$0"; rm -rf "$0"', root]);
});
/** Every test downloads afresh. Only Go's compiled standard library is kept, which takes half a minute to build. */
const CLEAR = `cd "$0" && chmod -R u+w . && rm -rf project data/chats/*/home &&
  for path in data/chats/*/cache/*; do case $path in */go-build) ;; *) rm -rf "$path";; esac; done`;

for (const mode of BACK_ENDS) {
  describe.runIf(await works(mode))(`in ${mode}`, () => {
    for (const [name, { needs, files, command, says }] of Object.entries(PROJECTS)) {
      test.runIf(findProgram(needs))(`${name} installs and tests`, { timeout: 300_000 }, async () => {
        execFileSync("sh", ["-c", CLEAR, root], { stdio: "ignore" });
        const { run, folder } = await setUp({ sandbox: { mode } }, root);
        write(folder, files);
        const { exitCode, output } = await run(command, 280_000);
        expect(exitCode, output).toBe(0);
        expect(output).toContain(says);
        expect([".goalpost-runner", "go/bin/tiny"].filter((path) => existsSync(join(homedir(), path)))).toEqual([]);
      });
    }
  });
}
