import fc from "fast-check";
import { expect, test } from "vitest";
import { riskOf } from "../../src/workspace/sandbox/risk.ts";

const workspace = { folder: "/srv/project", scratchpad: "/srv/scratchpad" };
const RISKY = {
  pushes: [
    "git push",
    "npm test && git push -f",
    "git -C app -c a=b push",
    "A=1 env -u B /usr/bin/git push",
    "bash -lc 'cd a; git push'",
    'echo "$(git push)"',
    "echo `git push`",
    "if true; then timeout 5s git \\\n push; fi",
    "bash <<EOF\ngit push\nEOF",
    "cat <<EOF | sh\ngit push\nEOF",
    "cat <<EOF\nit's\nEOF\ngit push",
    "eval 'git push'",
    "(git push 2>&1)",
  ],
  publishes: [
    "npm publish",
    "pnpm --filter a publish",
    "python3 -m twine upload dist/*",
    "cargo publish",
    "docker push a",
    "gh release create v1",
    "npx -y vsce publish",
  ],
  privileges: ["sudo ls", "echo a | sudo tee b", "sudo make --dry-run", "su"],
  deletes: [
    "rm -rf /",
    "rm -rf ~",
    'rm -r "$HOME/a"',
    "rm ../a",
    "rm /srv/project2",
    "cd .. && rm -rf a",
    "cd; rm a",
    "A=/etc; rm $A/b",
    "rm -rf $UNSET/",
    "find /var -delete",
    "find ~ -exec rm {} +",
    "find /var | xargs rm",
    "git -C ../a clean -fd",
    "for a in b /c; do rm $a; done",
  ],
};
const SAFE = [
  "",
  "git commit -m 'git push; sudo'",
  'echo "rm -rf / && npm publish"',
  "cat > a <<'EOF'\ngit push\nEOF",
  "git commit -m \"$(cat <<'EOF'\nDon't (ever)\ngit push\nEOF\n)\"",
  "ls # ; git push",
  "git stash push",
  "git log --grep push",
  "npm publish --dry-run",
  "command -v sudo",
  "grep sudo a",
  "rm -rf build 2>/dev/null",
  "rm /srv/project/a",
  'rm "$GOALPOST_SCRATCHPAD/a"',
  "cd a && rm ../b",
  "(cd /; ls); rm a",
  'a=$(mktemp -d); rm -r "$a"',
  'for a in *.o; do rm "$a"; done',
  "find . -path /a -delete",
  "find . | xargs rm",
  "git clean -fd",
];

test.each(Object.entries(RISKY).flatMap(([reason, commands]) => commands.map((command) => [command, reason])))(
  "%j: %s",
  (command, reason) => expect(riskOf(command, workspace)).toContain(reason),
);

test.each(SAFE)("%j is not risky", (command) => expect(riskOf(command, workspace)).toBeUndefined());

test("deleting in a temporary folder is risky only where others share it", () => {
  const confined = { ...workspace, temporaryFolders: ["/tmp"] };
  for (const command of ["rm -rf /tmp/build", "cd /tmp && rm a", 'rm "$TMPDIR/a"']) {
    expect(riskOf(command, confined)).toBeUndefined();
    expect(riskOf(command, workspace)).toContain("deletes");
  }
  expect(riskOf("rm /tmp/../etc/a", confined)).toContain("deletes");
});

test("broken syntax after a risky command does not hide it", () => {
  const piece = fc.constantFrom(..."'\"`()<>|&;\\\n\r #$a", "$(", "<<", "eval ", "(".repeat(9999));
  const property = fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => {
    expect(riskOf(`git push\n${pieces.join("")}`, workspace)).toContain("pushes");
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("ending every Node.js process needs approval, unless the sandbox hides the others", () => {
  const place = { folder: "/project", scratchpad: "/pad" };
  for (const command of ["pkill node", "killall -9 node; npm test", "pkill -f node"]) {
    expect(riskOf(command, place)).toContain("also end Goalpost");
    expect(riskOf(command, { ...place, temporaryFolders: ["/tmp"] })).toBeUndefined();
  }
  expect(riskOf("pkill -f 'node server.js'", place)).toBeUndefined();
});
