/** Listens to the result of the outermost `TextTestRunner`, which Django's runner uses too. */
export const UNITTEST_HOOK: string = `
def patch_unittest(module):
    runner, program = module.runner.TextTestRunner, module.TestProgram
    run, parse = runner.run, program.parseArgs

    def file_of(name):
        file = getattr(sys.modules.get(name), "__file__", None)
        if file:
            return os.path.abspath(file)
        stems = [os.path.abspath(os.path.join(folder, *name.split("."))) for folder in sys.path]
        paths = [stem + ending for stem in stems for ending in (".py", "")]
        return next(filter(os.path.exists, paths), name)

    def listen(result):
        record, files = recorder(), {name: getattr(each, "__file__", None) for name, each in list(sys.modules.items())}
        folder = os.getcwd()

        def note(test, outcome):
            test = getattr(test, "test_case", test) if type(test).__name__ == "_SubTest" else test
            kind = type(test)
            is_test = kind.__module__ != "unittest.loader" and kind.__name__ != "_ErrorHolder"
            if not is_test and outcome not in ("failed", "skipped"):
                return
            if kind.__module__ == "unittest.loader":
                name, titles = test._testMethodName, []
            elif not is_test:
                # A failed fixture is described as "setUpClass (test_cart.Total)" or "setUpModule (test_cart)".
                fixture, _, name = test.description.rstrip(")").partition(" (")
                name, *titles = name.rsplit(".", 1) if fixture.endswith("Class") else [name]
            elif kind.__module__ in ("doctest", "unittest.case"):
                return record("", [test.id()], outcome)
            else:
                name, titles = kind.__module__, [kind.__qualname__, test._testMethodName]
            file = os.path.normpath(os.path.join(folder, files[name])) if files.get(name) else file_of(name)
            record(file, titles, "unloaded" if outcome == "failed" and not is_test else outcome)

        def watch(method, outcome):
            original = getattr(result, method)

            def watched(test, *values, **named):
                if method != "addSubTest" or (values and values[-1] is not None):
                    safely(note)(test, outcome)
                return original(test, *values, **named)
            setattr(result, method, watched)

        for outcome, methods in {
            "started": "startTest",
            "ended": "stopTest",
            "passed": "addSuccess",
            "failed": "addFailure addError addSubTest addUnexpectedSuccess",
            "skipped": "addSkip addExpectedFailure",
        }.items():
            for method in methods.split():
                watch(method, outcome)

    def run_and_record(self, test):
        global is_running
        if is_running:
            return run(self, test)
        make_result = self._makeResult

        def make_watched_result():
            result = make_result()
            safely(listen)(result)
            return result
        restore_variables()
        is_running, self._makeResult = True, make_watched_result
        try:
            return run(self, test)
        finally:
            is_running, self._makeResult = False, make_result

    def parse_arguments(self, *values, **named):
        # This imports the test files, which may copy the environment for their child processes.
        restore_variables()
        return parse(self, *values, **named)

    runner.run, program.parseArgs = run_and_record, parse_arguments
`;
