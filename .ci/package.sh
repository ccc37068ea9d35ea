#!/usr/bin/env bash
# Installs Goalpost outside the checkout, from `npm pack` and from a git URL, and runs a goal with each.
# Run `npm install` first. The git URL holds the last commit, without uncommitted changes.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Compiling sqlite3 takes minutes, and a git install does it twice. So npm gets a shell that answers that one install
# script with the checkout's compiled binding. Every other script really runs, `prepare` included.
cat >"$work/shell" <<SHELL
#!/bin/sh
[ "\$npm_package_name" = sqlite3 ] || exec /bin/sh "\$@"
mkdir -p build/Release && cp "$checkout/node_modules/sqlite3/build/Release/node_sqlite3.node" build/Release
SHELL
chmod +x "$work/shell"
export npm_config_script_shell="$work/shell" npm_config_prefer_offline=true npm_config_audit=false npm_config_fund=false

run_goal() {
  "$checkout/node_modules/.bin/tsx" "$checkout/test/cli/installed.ts" "$work/$1"
}

tarball=$work/$(npm pack --silent --pack-destination "$work" | tail -n 1)
git init -q --bare --initial-branch=main "$work/goalpost.git"
git -C "$work/goalpost.git" config receive.shallowUpdate true
git push -q "$work/goalpost.git" HEAD:refs/heads/main
cd "$work"

echo "From npm pack, installed globally"
npm install --global --prefix "$work/packed" --allow-scripts=sqlite3 "$tarball"
run_goal "packed/bin/goalpost"

# The command in docs/how-to/deploy.md. `npm install -g git+<url>` cannot be made safe, even with --install-links: npm prepares
# the clone with a second global install, which races the first for one folder and can leave it empty.
echo "From a git URL, installed globally"
(
  export npm_config_prefix=$work/cloned TMPDIR=$work
  cd "$(mktemp -d)" && npm pack "git+file://$work/goalpost.git" && npm install -g --allow-scripts=sqlite3 ./goalpost-*.tgz
)
run_goal "cloned/bin/goalpost"

echo "From a git URL, installed into a project"
mkdir project
echo '{"private": true}' >project/package.json
(cd project && npm install "git+file://$work/goalpost.git")
run_goal "project/node_modules/.bin/goalpost"

echo "Without the binding, as after an install with scripts off"
rm project/node_modules/sqlite3/build/Release/node_sqlite3.node
said=$(run_goal project/node_modules/.bin/goalpost 2>&1) || true
grep -m 1 "npm rebuild sqlite3" <<<"$said" || { echo "The error does not name the fix: $said" >&2 && exit 1; }
