"""absltest: unittest under another name, run as `python FILE Class.test`."""

from types import ModuleType

from bulldogger.host.patching import wrap
from bulldogger.runners.hub import Hub
from bulldogger.runners.testcases import Dialect, unittest_arguments
from bulldogger.runners.unittest import adapter_of


def install(absltest: ModuleType, hub: Hub) -> None:
    wrap(absltest, "run_tests", adapter_of(hub).speaks(Dialect("absltest", unittest_arguments)))
