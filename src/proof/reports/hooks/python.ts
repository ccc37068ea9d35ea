import type { Plan } from "./plan.ts";
import { PYTEST_HOOK } from "./pytest.ts";
import { UNITTEST_HOOK } from "./unittest.ts";

const SHARED = String.raw`
import os, sys

# A runner that a test starts within the same process is not recorded.
is_running = False


def safely(listener):
    def call(*values):
        try:
            listener(*values)
        except Exception:
            pass
    return call


def recorder():
    # Tests patch these functions, so they are taken before any test runs.
    from json import dumps
    write = os.write
    path = os.path.join(RECORDS, "python.%s.jsonl" % os.urandom(8).hex())
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    identity, fstat = os.fstat(descriptor).st_ino, os.fstat

    def record(file, titles, outcome):
        # A test may have closed the descriptor, and its number may now belong to another file.
        if fstat(descriptor).st_ino == identity:
            write(descriptor, (dumps({"file": file, "titles": titles, "outcome": outcome}) + "\n").encode())
    return record


def restore_variables():
    for added in ADDED:
        name, text, separator = added["name"], added["text"], added["separator"]
        value = os.environ.get(name, "")
        if value == text:
            del os.environ[name]
        elif text in value:
            os.environ[name] = value.replace(text + separator, "").replace(separator + text, "")
`;

const START = `
class Finder:
    """Patches a runner's module once it is imported, so that other programs load nothing more."""

    patches = {"_pytest.config": patch_pytest, "unittest.main": patch_unittest}

    def find_spec(self, name, path=None, target=None):
        patch = self.patches.pop(name, None)
        if patch is None:
            return None
        from importlib.machinery import PathFinder
        spec = PathFinder.find_spec(name, path)
        if spec is None or not hasattr(spec.loader, "exec_module"):
            return None
        execute = spec.loader.exec_module

        def exec_module(module):
            execute(module)
            safely(patch)(module)
        spec.loader.exec_module = exec_module
        return spec


sys.meta_path.insert(0, Finder())
`;

/**
 * A `sitecustomize` module, which Python imports at its start. A plugin in PYTEST_PLUGINS would end any pytest whose
 * script replaces PYTHONPATH, and `--junitxml` would replace the project's own report.
 */
export function pythonHook({ records, added }: Plan): string {
  const settings = `RECORDS = ${JSON.stringify(records)}\nADDED = ${JSON.stringify(added)}`;
  const source = [settings, SHARED, PYTEST_HOOK, UNITTEST_HOOK, START].join("\n");
  return `# coding: utf-8
import os, sys

folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [path for path in sys.path if path != folder]
if sys.version_info >= (3, 6):
    # Coverage tools pass over code that has no file.
    exec(compile(${JSON.stringify(source)}, "<goalpost>", "exec"), {"__name__": "goalpost_tests"})

# This module hides the system's or the project's own, which must still run.
this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError as error:
    sys.modules["sitecustomize"] = this
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
`;
}
