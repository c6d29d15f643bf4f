"""All that bulldogger needs for toyrunner. Its place is `runners/adapters/toyrunner.py`."""

from bulldogger.host import notices
from bulldogger.host.patching import wrap
from bulldogger.model.runner import Runner
from bulldogger.runners.events import Details, Failure, RerunCommand, Test
from bulldogger.runners.hub import Attempt
from bulldogger.runners.rerun_parts import interpreter


def install(toyrunner, hub):
    def describe(check_id, function):
        code = function.__code__
        rerun = RerunCommand([*interpreter(), "-m", "toyrunner", check_id], hub.project.start)
        details = Details(code.co_filename, code.co_firstlineno, code, rerun)
        return Test("toy", check_id, lambda: details)

    def on_main(wrapped, instance, args, kwargs):
        with hub.hosting("toy"):
            return wrapped(*args, **kwargs)

    def on_collect(wrapped, instance, args, kwargs):
        return [check for check in wrapped(*args, **kwargs) if hub.should_run(describe(*check))]

    def on_run_one(wrapped, instance, args, kwargs):
        with Attempt(hub, lambda: describe(*args)) as attempt:
            error = wrapped(*args, **kwargs)
            if error:
                notices.say(hub.fail(Failure(attempt.test, "call", error)))
            attempt.outcome = "failed" if error else "passed"
            return error

    wrap(toyrunner, "main", on_main)
    wrap(toyrunner, "collect", on_collect)
    wrap(toyrunner, "run_one", on_run_one)


RUNNER = Runner(
    name="toy",
    hooks={"toyrunner": install},
    packages=("toyrunner",),
    commands=(("-m", "toyrunner"),),
)
