/** Adds a plugin that prints nothing. With xdist, the main process gets every worker's reports. */
export const PYTEST_HOOK: string = `
def patch_pytest(module):
    get_config = module.get_config

    class Plugin:
        def __init__(self, config):
            self.config, self.record = config, recorder()

        def note(self, nodeid, outcome):
            name, bracket, parameters = nodeid.partition("[")
            file, *titles = name.split("::")
            if titles:
                titles[-1] += bracket + parameters
            root = getattr(self.config, "rootpath", None) or self.config.rootdir
            self.record(os.path.normpath(os.path.join(str(root), file if titles else nodeid)), titles, outcome)

        @module.hookimpl(hookwrapper=True)
        def pytest_load_initial_conftests(self):
            failure = (yield).excinfo
            if failure and hasattr(failure[1], "path"):
                safely(self.record)(str(failure[1].path), [], "unloaded")

        def pytest_collectreport(self, report):
            if not report.passed:
                safely(self.note)(report.nodeid, "unloaded" if report.failed else "skipped")

        def pytest_runtest_logstart(self, nodeid):
            safely(self.note)(nodeid, "started")

        def pytest_runtest_logfinish(self, nodeid):
            safely(self.note)(nodeid, "ended")

        def pytest_runtest_logreport(self, report):
            if report.failed:
                safely(self.note)(report.nodeid, "failed")
            elif report.skipped or hasattr(report, "wasxfail"):
                safely(self.note)(report.nodeid, "skipped")
            elif report.passed and report.when == "call":
                safely(self.note)(report.nodeid, "passed")

    def finish():
        global is_running
        is_running = False

    def attach(config):
        global is_running
        if not is_running:
            is_running = True
            restore_variables()
            config.add_cleanup(finish)
            config.pluginmanager.register(Plugin(config), "goalpost-tests")

    def get_config_with_plugin(*values, **named):
        config = get_config(*values, **named)
        safely(attach)(config)
        return config

    module.get_config = get_config_with_plugin
`;
