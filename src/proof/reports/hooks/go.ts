import { quoted } from "../../../workspace/process/quoting.ts";
import type { Plan } from "./plan.ts";

/** Turns the output of `-test.v` back into the plain one, which shows a test's log only if the test fails. */
const AS_WITHOUT_VERBOSE = String.raw`
NR == 1 { next }
/^=== (RUN|PAUSE|CONT|NAME) / { test = $3; next }
match($0, /--- (PASS|SKIP): [^ ]+ [(][0-9.]+s[)]$/) {
  if ($0 !~ /^ *--- /) print substr($0, 1, RSTART - 1)
  delete logs[$(NF - 1)]; test = ""; next
}
/--- FAIL: [^ ]+ [(][0-9.]+s[)]$/ {
  print; match($0, /^ */)
  count = split(logs[$(NF - 1)], lines, "\n")
  for (at = 1; at < count; at++) print substr($0, 1, RLENGTH) lines[at]
  delete logs[$(NF - 1)]; test = ""; next
}
/^    / && test != "" { logs[test] = logs[test] $0 "\n"; next }
{ print }
END { for (test in logs) printf "%s", logs[test] }
`;

/**
 * The script through which `go test` starts each test program. It runs the program with `-test.v` and keeps that output.
 * A `-v` in GOFLAGS would fill the gate's output with every passing test, and would reach `go build` too.
 */
export function goWrapper({ records, added }: Plan): string {
  const restore = added.map(({ name, text, separator }) => {
    const [alone, before] = [quoted(text), quoted(text + separator)];
    return `case \${${name}-} in ${alone}) unset ${name} ;; ${before}*) ${name}=\${${name}#${before}} ;; esac`;
  });
  return `#!/bin/sh
program=$1
shift
# Go itself starts a program for another platform through a helper of this name.
helper=$(command -v "go_\${GOOS-}_\${GOARCH-}_exec")
plainly() { exec \${helper:+"$helper"} "$program" "$@"; }
case $program in *.test) ;; *) plainly "$@" ;; esac
${restore.join("\n")}
verbose=-test.v=true
for argument; do
  case $argument in
    -test.bench=* | -test.fuzz=* | -test.list=*) plainly "$@" ;;
    -test.v=false) ;;
    -test.v | -test.v=*) verbose= ;;
  esac
done
log=$(mktemp ${quoted(`${records}/go.XXXXXXXX`)} 2>/dev/null) || plainly "$@"
package=$(go list -e -find -f '{{.ImportPath}}' . 2>/dev/null)
echo "\${package:-\${program##*/}}" >"$log" || plainly "$@"
# With a pipe, a server that a test leaves running would keep this script waiting.
\${helper:+"$helper"} "$program" $verbose "$@" >>"$log" 2>&1
status=$?
if [ -n "$verbose" ]; then awk ${quoted(AS_WITHOUT_VERBOSE)} "$log"; else tail -n +2 "$log"; fi
printf '\\nexit %s\\n' "$status" >>"$log"
exit "$status"
`;
}
