#!/usr/bin/env bash
# Installs the test runners that test/proof/runners.slow.test.ts runs, into the folder that is given. Name that folder
# in TEST_RUNNERS. It must not be under /tmp, which the sandbox hides.
set -euo pipefail
runners=${1:?Give the folder to install into.}
mkdir -p "$runners"
echo '{ "private": true }' >"$runners/package.json"

# No install script is needed, so none can fetch a browser or report the install.
npm install --prefix "$runners" --ignore-scripts --no-audit --no-fund --save-exact \
  vitest@4.1.12 jest@30.5.2 mocha@12.0.3 tape@5.12.0 tap@21.8.0 ava@6.4.1 @playwright/test@1.66.1 \
  pnpm@10.34.10 turbo@2.11.11 bats@1.13.0 c8@12.0.0 nyc@18.0.0

python3 -m venv "$runners/python"
"$runners/python/bin/pip" install --quiet pytest==9.2.0 pytest-xdist==3.8.0
