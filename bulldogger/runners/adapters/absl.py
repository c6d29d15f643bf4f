"""absltest: unittest under another name, run as `python FILE Class.test`."""

from types import ModuleType

from bulldogger.host.patching import wrap
from bulldogger.model.runner import Runner
from bulldogger.runners.hub import Hub
from bulldogger.runners.unittest import options
from bulldogger.runners.unittest.cases import Dialect, unittest_arguments
from bulldogger.runners.unittest.driver import adapter_of


def install(absltest: ModuleType, hub: Hub) -> None:
    wrap(absltest, "run_tests", adapter_of(hub).speaks(Dialect("absltest", unittest_arguments)))


RUNNER = Runner(
    name="absltest",
    hooks={"absl.testing.absltest": install},
    packages=("absl.testing",),
    options=options.ABSLTEST,
)
