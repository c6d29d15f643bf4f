"""Tell `values/` the names under which a call's secrets go, since their own may be harmless.

    def set_password(raw): ...      # `raw` goes by its function's name,
    config.set("password", value)   # `value` by the argument before it: its label,
    config.get("password")          # a getter's result by its argument,
    connect(config.db.password)     # and any argument by what its caller's code reads.

Whether a name hides a value is for `values/walk.py` to say. A search of every frame would be too
slow here, so each function's bytecode is read once for such names, and most have none.
"""

import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import CodeType, FrameType, ModuleType
from typing import Any, NamedTuple

from bulldogger.host.frames import callers
from bulldogger.monitor.variables import LOCALS_ARE_CACHED, variables_while_tracing
from bulldogger.project.layout import Project
from bulldogger.trace.code import calls_locals, chains_in, parameters_of
from bulldogger.values.classes import class_attribute, field, instance_dict, namespace_of
from bulldogger.values.names import VALUE_NAMES, Secrecy, words_of
from bulldogger.values.redact import Redactor
from bulldogger.values.walk import Walk, is_secret

Learner = Callable[[FrameType], None]

_USES_ENVIRONMENT = frozenset(("environ", "getenv", "setenv"))
_TEXT_OR_PAIR = (str, bytes, bytearray, tuple)
_VERBS_ON_SECRETS = ("set", "check", "verify", "validate", "hash", "change", "update")
_VAGUE_NAMES = (*VALUE_NAMES, "raw", "plain", "plaintext", "new", "old", "candidate", "given")
_GETTER_VERBS = frozenset(
    ("get", "getitem", "getattr", "getenv", "fetch", "lookup", "read", "load")
)
_LONGEST_NAME = 60  # A longer constant is prose.


class ScreenedParameter(NamedTuple):
    name: str
    judged_by: str  # The name that says whether its argument is a secret.
    label: str | None  # The parameter whose argument names this one, as in `set(key, value)`.


def screened_parameters(code: CodeType, redactor: Redactor) -> list[ScreenedParameter]:
    names = [name for _, name in parameters_of(code)]
    return [
        ScreenedParameter(
            name,
            _telling_name(redactor, code.co_name, name, names),
            before if name in VALUE_NAMES and before not in ("self", "cls") else None,
        )
        for before, name in zip([None, *names], names, strict=False)
    ]


def _telling_name(redactor: Redactor, function: str, name: str, parameters: Sequence[str]) -> str:
    """The name by which to judge a parameter: in `set_password(raw)`, the function's."""
    if redactor.names[function] <= redactor.names[name]:
        return name
    verb, *rest = words_of(function) or [""]
    if not rest:  # A property's setter.
        return function if name in VALUE_NAMES else name
    is_alone = [each for each in parameters if each not in ("self", "cls")] == [name]
    return function if verb in _VERBS_ON_SECRETS and (is_alone or name in _VAGUE_NAMES) else name


def may_be_secret(secrecy: Secrecy, value: Any) -> bool:
    """A quick look that spares most values of a `key` or `token` the real one."""
    if secrecy is Secrecy.ALWAYS:
        return value is not None
    return issubclass(type(value), _TEXT_OR_PAIR)


def is_labelled_secret(redactor: Redactor, label: Any, value: Any) -> bool:
    return type(label) is str and bool(redactor.names[label]) and is_secret(redactor, label, value)


def is_getter(code: CodeType) -> bool:
    if not code.co_argcount or _GETTER_VERBS.isdisjoint(words_of(code.co_name)):
        return False
    return not (LOCALS_ARE_CACHED and calls_locals(code))  # Reading would change its dict.


def learn_from_getter(redactor: Redactor, frame: FrameType, result: Any) -> None:
    """Call it as the getter returns. A URL or a document may speak of passwords, but is no name."""
    if type(result) is str or type(result) is bytes:
        code, variables = frame.f_code, variables_while_tracing(frame)
        for given in map(variables.get, code.co_varnames[: code.co_argcount]):
            if type(given) is str and len(given) <= _LONGEST_NAME and not {" ", "/"} & set(given):
                is_labelled_secret(redactor, given, result)


def project_modules(project: Project) -> Iterator[Mapping[Any, Any]]:
    """The globals of each loaded module of the project."""
    for module in list(sys.modules.values()):
        namespace = instance_dict(module) if issubclass(type(module), ModuleType) else {}
        if type(file := namespace.get("__file__")) is str and project.owns(file):
            yield namespace


class CallSecrets:
    """Learns from the project's frames and modules."""

    def __init__(self, project: Project, redactor: Redactor) -> None:
        self._project = project
        self._redactor = redactor
        self._modules_read = 0
        self.learner_for = functools.lru_cache(maxsize=2048)(self._learner_for)

    def learn_frame(self, frame: FrameType) -> None:
        code = frame.f_code
        if self._project.owns(code.co_filename) and (learn := self.learner_for(code)):
            learn(frame)

    def learn_stack(self, frame: FrameType | None) -> None:
        self._redactor.learn_environment()
        for each in callers(frame):
            self.learn_frame(each)

    def learn_process(self) -> None:
        """From this stack, and from the project's modules if there are new ones."""
        self.learn_stack(sys._getframe())
        if len(sys.modules) != self._modules_read:
            self._modules_read = len(sys.modules)
            self.learn_modules()

    def learn_modules(self) -> None:
        for namespace in project_modules(self._project):
            self.learn_module(namespace)

    def learn_module(self, namespace: Mapping[Any, Any]) -> None:
        """From its constants, and those of its classes."""
        classes = [each for each in list(namespace.values()) if issubclass(type(each), type)]
        for names in (namespace, *map(namespace_of, classes)):
            walk = Walk(self._redactor)
            walk.learn_names(names)
            walk.go_on()

    def _learner_for(self, code: CodeType, *, is_recorded: bool = False) -> Learner | None:
        """None for most code: it names no secret, and leaves the environment alone."""
        redactor = self._redactor
        used = (*code.co_varnames, *code.co_cellvars, *code.co_freevars, *code.co_names)
        # `key` and `token` are common parameters, and a recorded call screens those at its start.
        screened = code.co_varnames[: code.co_argcount] if is_recorded else ()
        chains: list[tuple[str, ...]] = [
            (name,)
            for name in dict.fromkeys(used)
            if redactor.names[name] > (Secrecy.WHEN_TEXT if name in screened else Secrecy.NONE)
        ]
        members = (*code.co_names, *(each for each in code.co_consts if type(each) is str))
        if telling := {name for name in members if self._is_telling(name)}:
            chains += {chain for chain in chains_in(code) if chain[-1] in telling}
        uses_environment = not _USES_ENVIRONMENT.isdisjoint(used)
        # Reading a frame's variables would change the dict that `locals()` has given its code.
        reads_variables = bool(chains) and not (
            code.co_name == "<module>" or (LOCALS_ARE_CACHED and calls_locals(code))
        )

        def learn(frame: FrameType) -> None:
            if uses_environment:
                redactor.learn_environment()
            variables = variables_while_tracing(frame) if reads_variables else {}
            for chain in chains:
                name = chain[0]
                value = variables[name] if name in variables else dict.get(frame.f_globals, name)
                for name in chain[1:]:
                    value = _member(value, name)
                if may_be_secret(redactor.names[name], value):
                    is_secret(redactor, name, value)

        return learn if chains or uses_environment else None

    def _is_telling(self, name: str) -> bool:
        return len(name) <= _LONGEST_NAME and self._redactor.names[name] >= Secrecy.WHEN_TEXT


def _member(holder: Any, name: str) -> Any:
    """A key or a stored attribute, or None."""
    cls = type(holder)
    if issubclass(cls, dict):
        return dict.get(holder, name)
    if issubclass(cls, type):
        return class_attribute(holder, name)
    return field(holder, name)
