import { describe, expect, test } from "vitest";
import { parseRemote } from "../src/forge/address.ts";

describe("an address", () => {
  const read = (text: string, host = "https://github.com") => parseRemote(text, { host });

  test.each([
    ["ada/shop", "https://github.com/ada/shop"],
    ["github.com/ada/shop/", "https://github.com/ada/shop"],
    ["<https://github.com/ada/shop/issues/3?w=1>", "https://github.com/ada/shop"],
    ["git clone https://GitHub.com/ada/shop.git", "https://github.com/ada/shop.git"],
    ["git@github.com:ada/shop.git", "git@github.com:ada/shop.git"],
    ["ssh://git@github.com:22/ada/shop.git.", "ssh://git@github.com:22/ada/shop.git"],
  ])("%s", (text, address) =>
    expect(read(text)).toEqual({ address, name: "shop", identity: "github.com/ada/shop", onHost: "ada/shop" }),
  );

  test.each(["https://github.com.example.org/ada/shop", "https://github.com:8443/ada/shop", "git://example.org/shop"])(
    "%s is not the token's host",
    (text) => expect(read(text).onHost).toBeUndefined(),
  );

  test.each([
    ["https://github.com/ada/shop/releases", {}],
    ["https://www.github.com/ada/shop/wiki/Home#top", {}],
    ["https://github.com/ada/shop/archive/refs/heads/main.zip", {}],
    ["https://github.com/ada/shop?tab=readme-ov-file#shop", {}],
    ["gh repo clone ada/shop", {}],
    ["`git clone --recursive https://github.com/ada/shop work`", {}],
    ["x-github-client://openRepo/https://github.com/ada/shop", {}],
    ["vscode://vscode.git/clone?url=https%3A%2F%2Fgithub.com%2Fada%2Fshop", {}],
    ["ada/shop@develop", { branch: "develop" }],
    ["ada/shop@release/1.2", { branch: "release/1.2" }],
    ["https://github.com/ada/shop@develop", { branch: "develop" }],
    ["https://github.com/ada/shop/tree/feature/caf%C3%A9/src", { page: "feature/café/src" }],
    ["https://github.com/ada/shop/blob/main/packages/@shop/ui/a.ts#L3", { page: "main/packages/@shop/ui/a.ts" }],
    ["https://github.com/ada/shop/commits/develop/", { page: "develop" }],
    ["https://github.com/ada/shop/pull/12/files#diff-1", { pull: 12 }],
    ["ada/shop#12", { pull: 12 }],
  ])("%s is ada/shop", (text, picked) =>
    expect(read(text)).toEqual({ ...read("ada/shop"), address: "https://github.com/ada/shop", ...picked }),
  );

  test.each([
    ["git@github.com:ada/shop.git@develop", { address: "git@github.com:ada/shop.git", branch: "develop" }],
    ["ssh://git@example.org:2222/ada/shop.git", { address: "ssh://git@example.org:2222/ada/shop.git" }],
    ["git clone https://ada@bitbucket.org/team/shop.git", { address: "https://bitbucket.org/team/shop.git" }],
    [
      "https://gitlab.com/a/b/shop/-/tree/develop?ref_type=heads",
      { address: "https://gitlab.com/a/b/shop", page: "develop" },
    ],
    [
      "https://example.org/ada/shop/src/branch/develop/a.ts",
      { address: "https://example.org/ada/shop", page: "develop/a.ts" },
    ],
    ["https://example.org/ada/shop/pulls/3", { address: "https://example.org/ada/shop", pull: 3 }],
    [
      "https://example.org/a/b/c",
      { address: "https://example.org/a/b/c", otherwise: { address: "https://example.org/a/b" } },
    ],
  ])("%s", (text, wanted) => expect(read(text)).toMatchObject(wanted));

  test("under a host's own folder", () =>
    expect(read("ada/shop", "https://example.org/git")).toMatchObject({
      address: "https://example.org/git/ada/shop",
      onHost: "ada/shop",
    }));

  test.each([
    "/srv/shop",
    "../shop",
    "~/shop",
    "file:///srv/shop",
    "C:\\shop",
    "ext::sh -c id",
    "--upload-pack=id",
    "ssh://-oProxyCommand=id/x",
    "http://example.org/a/b",
    "https://ada:pw@github.com/a/b",
    "ada/..",
    "shop",
  ])("%s is refused", (text) => expect(() => read(text)).toThrow(/Give owner\/name|holds a login/));
});
