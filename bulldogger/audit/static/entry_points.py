"""Where the loop enters the project's code, and in which execution context."""

from collections.abc import Callable, Collection, Iterator

from bulldogger.audit.static import frameworks
from bulldogger.audit.static import summary as s
from bulldogger.audit.static.frameworks import CodeRole
from bulldogger.audit.static.resolve import values as v
from bulldogger.audit.static.resolve.call_frames import CallFrames
from bulldogger.audit.static.resolve.classes import lineage_of
from bulldogger.audit.static.resolve.evaluate import Evaluator
from bulldogger.audit.static.resolve.values import CodeScope, StaticFrame
from bulldogger.host.paths import is_test_file
from bulldogger.source.files import Globs

_PATHS = {context: Globs(patterns) for context, patterns in frameworks.PATHS.items()}


def context_of_path(path: str) -> str | None:
    if is_test_file(path):
        return "test"
    return next((context for context, globs in _PATHS.items() if globs.match(path)), None)


def _may_be_call_of(call: s.Expr, names: set[str]) -> bool:
    _, callee, arguments, keywords = call
    if callee[0] == s.ATTRIBUTE and callee[2] not in names:
        return False
    return bool(keywords) or any(each[0] not in (s.OTHER, s.CONSTANT) for each in arguments)


class EntryPoints:
    def __init__(self, evaluator: Evaluator, call_frames: CallFrames) -> None:
        self._call_frames = call_frames
        self._evaluator = evaluator
        self._index = evaluator.index
        self._library = evaluator.library
        self._registered: dict[CodeScope, CodeRole] = {}
        self._wrapped: dict[StaticFrame, CodeScope] = {}
        self._find_registrations()
        # Where the loop is handed a callback, whether from the loop or from another thread.
        self.scheduling = list(self._library_calls(self._library.schedulers, lambda scope: True))
        self.frames = list(self._frames())

    def _find_registrations(self) -> None:
        registrations = self._library.registrations
        packages = {name.partition(".")[0] for name in registrations}

        def uses_framework(scope: CodeScope) -> bool:
            return not packages.isdisjoint(scope.module.packages)

        for name, site, frame in self._library_calls(registrations, uses_framework):
            position, keyword, role = registrations[name]
            given = s.argument(site[1], position, keyword) or s.NONE
            for handler in self._evaluator.evaluate(given, frame):
                if type(handler) is v.Closure:
                    self._registered[handler.scope] = role

    def _library_calls(
        self, names: Collection[str], may_call: Callable[[CodeScope], bool]
    ) -> Iterator[tuple[str, s.CodeSite, StaticFrame]]:
        """The calls of these library functions that may pass a function, on the loop or off it."""
        spelled = {name.rpartition(".")[2] for name in names} | set(frameworks.APPLICATIONS)
        mentions = (scope for name in sorted(spelled) for scope in self._index.mentioning(name))
        for scope in filter(may_call, dict.fromkeys(mentions)):
            for site in scope.body.sites:
                if site[0] <= s.AWAITED and _may_be_call_of(site[1], spelled):
                    for name in self._evaluator.evaluate(site[1][1], scope.general()):
                        if type(name) is str and name in names:
                            yield name, site, scope.general()

    def _frames(self) -> Iterator[StaticFrame]:
        """The coroutines, and the plain functions that a framework calls on the loop."""
        for scope in self._index.scopes():
            if scope.body.kind == s.COROUTINE:
                yield scope.general()
            elif scope.body.kind == s.FUNCTION:
                if self._is_called_by_loop(scope):
                    yield scope.general()
                elif scope.body.decorators:
                    yield from self._async_wrappers(scope)

    def _is_called_by_loop(self, scope: CodeScope) -> bool:
        if scope.body.decorators or scope in self._registered:
            role = self._by_decorator(scope)
            names = self._decorator_names(scope)
            if (role and role.on_loop) or not self._library.makes_coroutine.isdisjoint(names):
                return True
        name = scope.short_name
        role = self._by_inheritance(scope) if name in frameworks.LOOP_METHODS else None
        return role is not None and name in role.on_loop.split(",")

    def _async_wrappers(self, scope: CodeScope) -> Iterator[StaticFrame]:
        """A decorator may turn a plain function into a coroutine that only a framework calls."""
        outer = scope.parent.general()
        for expr in scope.parent.body.names.get(scope.short_name, ()):
            if expr[0] != s.DECORATED or not self._may_wrap(scope):
                continue
            found = self._evaluator.evaluate(expr, outer)
            wrappers = [x for x in found if type(x) is v.Closure]
            if all(wrapper.scope.body.kind == s.COROUTINE for wrapper in wrappers):
                for wrapper in wrappers:
                    frame = self._call_frames.bare_frame(wrapper)
                    self._wrapped[frame] = scope
                    yield frame

    def _may_wrap(self, scope: CodeScope) -> bool:
        return any(
            type(decorator) is v.Closure and decorator.scope.body.runs_arguments
            for decorator in self._decorators(scope)
        )

    def context(self, frame: StaticFrame) -> str | None:
        """By inheritance, then decorator, then path. A nested function takes its outer one's."""
        scope = self._wrapped.get(frame, frame.scope)
        path = scope.module.path
        while scope.parent is not scope:
            role = self._by_inheritance(scope) or self._by_decorator(scope)
            # What boot code defines inside itself mostly runs long after.
            if role and (role.context != "boot" or scope is frame.scope):
                return role.context
            scope = scope.parent
        return context_of_path(path)

    def _by_inheritance(self, method: CodeScope) -> CodeRole | None:
        owner = self._index.classes.get(method.parent)
        for base in lineage_of(owner) if owner else ():
            if type(base) is str and base in self._library.bases:
                return self._library.bases[base]
        return None

    def _by_decorator(self, scope: CodeScope) -> CodeRole | None:
        for name in self._decorator_names(scope):
            if name in self._library.decorators:
                return self._library.decorators[name]
        return self._registered.get(scope)

    def _decorators(self, scope: CodeScope) -> v.Values:
        """`route` for both `@route` and `@route(...)`."""
        named = [each[1] if each[0] == s.CALL else each for each in scope.body.decorators]
        return self._evaluator.any_of(named, scope.parent.general())

    def _decorator_names(self, scope: CodeScope) -> list[str]:
        return [name for name in self._decorators(scope) if type(name) is str]
