"""One adapter for each test runner, which turns its calls into the events of `events.py`."""

# The module whose import means that a runner is in use -> "adapter:function". The function is
# called with that module and the hub.
ADAPTERS = {
    "unittest": "unittest:install",
    "_pytest.config": "pytest:install",
    "absl.testing.absltest": "absltest:install",
    "behave.runner": "behave:install",
    "django.test.runner": "django:install",
    "doctest": "doctest:install",
    "nose.core": "pynose:install",
    "nose2.loader": "nose2:install",
    "stestr.commands.run": "stestr:install_controller",
    "stestr.subunit_runner.program": "stestr:install_worker",
    "testtools.testcase": "testtools:install",
    "twisted.trial.runner": "trial:install_runner",
    "twisted.trial._dist.disttrial": "trial:install_controller",
    "twisted.trial._dist.workerreporter": "trial:install_worker",
    "twisted.trial._synctest": "trial:install_cases",
}

# Hooked the same way, but no sign of a test run.
COMPANIONS = {
    "argparse": "doctest_main:install",
    "threading": "background:install_threads",
    "asyncio.base_events": "background:install_tasks",
}
