"""One adapter for each test runner, which turns its calls into the events of `events.py`."""

# The module whose import means that a runner is in use -> "adapter:function". The function is
# called with that module and the hub.
ADAPTERS = {
    "unittest": "unittest:install",
    "_pytest.config": "pytest:install",
}

# Hooked the same way, but no sign of a test run.
COMPANIONS = {
    "threading": "background:install_threads",
    "asyncio.base_events": "background:install_tasks",
}
