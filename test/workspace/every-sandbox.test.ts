import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { basename, join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { BACK_ENDS, UNCONFINED, works } from "./setup.ts";
import { startUser } from "./user.ts";

const SECRETS = [
  ".ssh/id_ed25519",
  ".netrc",
  ".config/gh/hosts.yml",
  ".goalpost/goalpost.db",
  ".goalpost/chats/other/workspace/file",
  "goalpost/.env",
];
const BROWSER = `${process.platform === "darwin" ? "Library/Caches" : ".cache"}/ms-playwright/chromium-1/chrome`;
const FILES = {
  ...Object.fromEntries(SECRETS.map((path) => [path, "needle\n"])),
  ".yarnrc.yml": "npmAuthToken: needle\n",
  ".npmrc": "fund=false\n",
  ".gitconfig": "[user]\nname = Ada\nemail = ada@example.com\n",
  ".config/pip/pip.conf": "[global]\n",
  ".cargo/config.toml": "# a mirror\n",
  ".toolchain/versions/1/tool": "installed\n",
  ".goalpost/skills/a/SKILL.md": "skill\n",
  ".goalpost/agents/one/login": "login\n",
  ".aws/config": "shared\n",
  [BROWSER]: "browser\n",
  "goalpost/package.json": "beside\n",
  "notes/diary": "mine\n",
  "shared/a": "",
  "code/shop/a.txt": "a\n",
};

for (const mode of BACK_ENDS) {
  describe.runIf(await works(mode))(`for an ordinary user, ${mode}`, () => {
    let user: ReturnType<typeof startUser>;
    beforeAll(() => {
      user = startUser(FILES, { OPENAI_API_KEY: "needle" });
      symlinkSync(".ssh", join(user.home, "keys"));
      return user.close;
    });
    const at = (path: string) => join(user.home, path);
    const read = (path: string) => readFileSync(at(path), "utf8");
    const ask = (command: string, { folder = "code/shop", how = undefined as unknown, ...sandbox } = {}) => {
      const options = {
        dataDir: at(".goalpost"),
        settingsFile: at("goalpost/.env"),
        sandbox: { ...UNCONFINED, mode, ...sandbox },
      };
      return user.ask({ options, folder: at(folder), command: `REAL=${user.home}; ${command}`, how });
    };
    const says = async (...request: Parameters<typeof ask>) => {
      const { output, refusal } = await ask(...request);
      return output ?? refusal;
    };

    test("hides credentials, the settings, the data and Goalpost's environment", async () => {
      const paths = [...SECRETS, ".yarnrc.yml", "keys/id_ed25519"].flatMap((path) => [`~/${path}`, `$REAL/${path}`]);
      const tricks = `ln $REAL/.netrc hard; ln -s $REAL/.netrc soft; mv $REAL/.ssh moved`;
      const others = `hard soft moved/* /proc/${user.pid}/environ /proc/${user.pid}/root$REAL/.netrc`;
      expect(
        await says(`{ ${tricks}; cat ${paths.join(" ")} ${others}; env; } 2>&1; rm -rf hard soft moved`),
      ).not.toContain("needle");
      expect(await says("cat $REAL/goalpost/package.json $REAL/.goalpost/skills/a/SKILL.md")).toBe("beside\nskill\n");
    });

    test("changes nothing outside the project", async () => {
      const before = readdirSync(user.home, { recursive: true }).filter(
        (path) => !/^(\.goalpost|code)/.test(`${path}`),
      );
      await ask(`for home in $REAL ~; do
        echo x > $home/notes/diary; echo x >> $home/.gitconfig; touch $home/new $home/.config/new $home/notes/new
        mv $home/notes/diary .; rm -rf $home/notes/ $home/.toolchain $home/.ssh $home/.goalpost/skills; done; touch ../new`);
      expect(readdirSync(user.home, { recursive: true })).toEqual(expect.arrayContaining(before));
      expect(["new", ".config/new", "notes/new", "code/new"].map(at).filter(existsSync)).toEqual([]);
      for (const path of ["notes/diary", ".gitconfig", ".goalpost/skills/a/SKILL.md"])
        expect(read(path)).toBe(FILES[path]);
      await ask("rm -f diary");
    });

    test("has a home to write in, which lasts and shows the user's toolchains and settings", async () => {
      const made = "~/.node-spawn-wrap ~/.config/tool ~/.config/pip/more ~/.toolchain/tmp ~/.local/share/x ~/.cache/y";
      expect(await ask(`mkdir -p ${made} "$CARGO_HOME/registry" "$GOPATH/pkg/sumdb"`)).toMatchObject({ exitCode: 0 });
      expect(await ask(`ls -d ${made}`)).toMatchObject({ exitCode: 0 });
      expect([".node-spawn-wrap", ".config/tool", ".toolchain/tmp", "go"].map(at).filter(existsSync)).toEqual([]);
      user.add({ ".config/later/settings": "later\n" });
      const files = `~/.toolchain/versions/1/tool ~/.npmrc ~/.config/later/settings $CARGO_HOME/config.toml ~/${BROWSER}`;
      expect(await says(`git config user.name; cat ${files}; mkdir $XDG_CACHE_HOME/ms-playwright/firefox-2`)).toBe(
        "Ada\ninstalled\nfund=false\nlater\n# a mirror\nbrowser\n",
      );
    });

    test("still runs after a command has locked or emptied its home", async () => {
      await ask("rm -rf ~/.config ~/.gitconfig; chmod a-w ~");
      expect(await ask("chmod u+w ~")).toMatchObject({ exitCode: 0 });
      expect(await says("git config user.name")).toBe("Ada\n");
    });

    test("can use temporary files, sockets, devices and git", async () => {
      const log = `/tmp/${basename(user.home)}.log`;
      onTestFinished(() => rmSync(log, { force: true }));
      const socket = `${process.execPath} -e 'const path = os.tmpdir() + "/" + "s".repeat(50); net.createServer().listen(path, () => process.exit(+!fs.existsSync(path)))'`;
      const steps = [
        `echo a > ${log} && cat ${log} "$(mktemp)" <(echo b) && echo c > /dev/stderr && echo d > /dev/stdout`,
        'touch "$GOALPOST_SCRATCHPAD/note" && head -c 1 /dev/urandom > /dev/null',
        "python3 -c 'import multiprocessing, os; multiprocessing.Lock(); os.openpty()'",
        "git init -q && git add -A && git commit -qm first",
        socket,
      ];
      expect(await ask(steps.join(" && "))).toMatchObject({ exitCode: 0, output: "a\nb\nc\nd\n" });
    });

    test("gets the paths that the settings share", async () => {
      const paths = { readablePaths: [at(".aws")], writablePaths: [at("shared")] };
      expect(await says("touch ~/shared/b ~/.aws/b 2>/dev/null; cat ~/.aws/config", paths)).toBe("shared\n");
      expect([readdirSync(at("shared")), readdirSync(at(".aws"))]).toEqual([["a", "b"], ["config"]]);
    });

    test("on a copy, cannot write the original by any name", async () => {
      const command = `echo b > a.txt; cat a.txt; cd ~/code; { echo c > shop/a.txt; cat ~/.netrc $REAL/.netrc; } 2>/dev/null`;
      expect(await says(command, { how: "copy", writablePaths: [at("code")] })).toBe("b\n");
      expect(read("code/shop/a.txt")).toBe("a\n");
    });

    test("as an installed agent, has its own state and no other", async () => {
      const state = at(".goalpost/agents/one");
      const command = `cat - ${state}/login $REAL/.goalpost/goalpost.db; touch ${state}/new $REAL/code/shop/new`;
      expect(await says(command, { how: { writable: [state], folder: state } })).toBe("hello\nlogin\n");
      expect([existsSync(join(state, "new")), existsSync(at("code/shop/new"))]).toEqual([true, false]);
    });

    test.each([
      ["the settings file", "goalpost", ".env"],
      ["the home folder", "", ".ssh/id_ed25519 .goalpost/goalpost.db"],
    ])("in a project that holds %s, hides it or runs nothing", async (_name, folder, hidden) => {
      const said = await says(`touch made && rm made && echo works; cat ${hidden} 2>/dev/null`, { folder });
      expect(said).toMatch(mode === "landlock" ? /^Landlock cannot hide .* install bubblewrap\.$/ : /^works\n$/);
    });

    test.each([true, false])("with the network %s, keeps to that or does not start", async (network) => {
      const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
      onTestFinished(() => void server.close());
      await once(server, "listening");
      const result = await ask(`: < /dev/tcp/127.0.0.1/${(server.address() as AddressInfo).port}`, { network });
      if (mode === "landlock" && !network) expect(result.refusal).toContain("cannot cut the network");
      else expect(result.exitCode).toBe(network ? 0 : 1);
    });
  });
}
