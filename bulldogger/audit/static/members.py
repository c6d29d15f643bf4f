"""Attributes of modules, classes, instances and library objects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from bulldogger.audit.static import frameworks
from bulldogger.audit.static import summary as s
from bulldogger.audit.static import values as v
from bulldogger.audit.static.values import (
    ANYTHING,
    Class,
    Frame,
    Instance,
    Value,
    Values,
    tells,
    union,
)

if TYPE_CHECKING:
    from bulldogger.audit.static.evaluate import Evaluator

_HOOKS = ("__new__", "__post_init__", "__attrs_post_init__", "model_post_init")
_MAX_GETTERS = 30  # A property with more overrides is still followed, but its value is unknown.


class Members:
    def __init__(self, evaluator: "Evaluator") -> None:
        self._evaluator = evaluator
        self._index = evaluator.index
        self._library = evaluator.library
        self._memo: v.Memo = {}
        self._initialisers: dict[Instance, dict[v.Scope, Frame]] = {}

    def link_classes(self) -> None:
        classes = self._index.classes.values()
        for cls in classes:
            outer = cls.scope.parent.general()
            for base in self._evaluator.any_of(cls.scope.body.bases, outer):
                if isinstance(base, Class | str) and base is not cls:
                    cls.bases.append(base)
                    if isinstance(base, Class):
                        base.children.append(cls)
        for cls in classes:  # Whatever was asked so far saw only part of the tree.
            cls.lineage = cls.overrides = None
            cls.instance.memo.clear()

    def lineage(self, cls: Class) -> list[Class | str]:
        """The order of look-up. As in Python, a shared base follows all that derive from it."""
        if cls.lineage is None:
            cls.lineage = [cls]
            inherited = [
                each
                for base in cls.bases
                for each in ([base] if isinstance(base, str) else self.lineage(base))
                if each is not cls
            ]
            cls.lineage += reversed(dict.fromkeys(reversed(inherited)))
        return cls.lineage

    def of_any(self, owners: Values, name: str) -> Values:
        if len(owners) == 1:
            return self.of(owners[0], name) or ANYTHING
        return union([self.of(owner, name) for owner in owners]) or ANYTHING

    def of(self, owner: Value, name: str) -> Values:
        """The attribute as it is found; `read` then turns a property into what it gives."""
        if type(owner) is Instance:
            known = owner.memo.get(name)
            if type(known) is tuple:
                return known
            return self._evaluator.remember(owner.memo, name, self._of_instance, owner, name)
        if type(owner) is v.Marker:
            return (owner,) if owner is v.UNKNOWN or owner is v.PLAIN else ()
        if type(owner) is str:
            if owner in frameworks.NAMESPACES:
                return self._stored_on([owner], name)
            return (self._library.attribute(owner, name),)
        if type(owner) is v.Module:
            return self._of_module(owner, name) or ANYTHING
        if type(owner) is Class:
            return self._evaluator.remember(self._memo, (owner, name), self._of_class, owner, name)
        if type(owner) is v.Constant:
            return () if owner.value is None else (v.PLAIN,)
        return (v.PLAIN,) if type(owner) is v.Container else ANYTHING

    def read(self, found: Values) -> Values:
        if len(found) == 1 and type(found[0]) is not v.Property:
            return found
        getters = [each.accessor for each in found if type(each) is v.Property]
        if not getters:
            return found
        others = tuple(each for each in found if type(each) is not v.Property)
        if len(getters) > _MAX_GETTERS:
            getters, others = getters[:1], (*others, v.UNKNOWN)
        calls = self._evaluator.calls
        return union([others, *(calls.returned(calls.bare_frame(each)) for each in getters)])

    def _of_module(self, module: v.Module, name: str) -> Values:
        if module.scopes and name in module.scopes[0].body.names:
            return self._evaluator.lookup(name, module.scopes[0].general())
        child = self._index.layout.child(module.stem, name)
        return self.starred(module, name) if child is None else (self._index.module(child),)

    def starred(self, module: v.Module, name: str) -> Values:
        """What the module's star imports bring in under this name."""
        if not module.scopes or "*" not in module.scopes[0].body.names or name.startswith("_"):
            return ()
        found = self._evaluator.remember(self._memo, (module, name), self._starred, module, name)
        return tuple(each for each in found if type(each) is not v.Marker)

    def _starred(self, module: v.Module, name: str) -> Values:
        for source in reversed(self._evaluator.lookup("*", module.scopes[0].general())):
            if type(source) is v.Module and (found := self._of_module(source, name)):
                return found
            if type(source) is str and f"{source}.{name}" in self._library:
                return (self._library.attribute(source, name),)
        return ()

    def _of_class(self, cls: Class, name: str) -> Values:
        lineage = self.lineage(cls)
        found = self._inherited(lineage, name, cls)
        if v.all_constant(found):
            stored = [self._field(each, name, cls.instance) for each in self._own(lineage)]
            found = union([found, *stored])
        if v.all_constant(found):
            found = self.unsettled(found, name, lineage, name.isupper())
        return found or self._from_library(lineage, name)

    def _of_instance(self, instance: Instance, name: str) -> Values:
        if name == "__class__":
            return (instance.cls,)
        lineage = self.lineage(instance.cls)
        groups = [self._inherited(lineage, name, instance)]
        for cls in lineage:
            if type(cls) is Class and name in cls.scope.body.fields:
                groups.append(self._field(cls, name, instance))
                if _declares(cls, name) and tells(groups[-1]):
                    break  # It narrows what its bases say.
        if not any(groups):
            groups.append(self._from_library(lineage, name))
        if instance.cls.children and not instance.exact:
            for subclass, holder in self._overrides(instance.cls).get(name, ()):
                groups.append(self._inherited([holder], name, subclass.instance))
                groups.append(self._field(holder, name, subclass.instance))
        found = union(groups)
        if not found and not name.startswith("_") and self.of(instance, "__getattr__"):
            frame = instance.cls.scope.general()
            return self._evaluator.calls.method_result(instance, "__getattr__", frame)
        if v.all_constant(found):
            return self.unsettled(found, name, lineage, name.isupper() or bool(instance.bindings))
        return found

    def above(self, name: str, frame: Frame) -> Values:
        """`super().name` in a method."""
        owner = self._index.classes.get(frame.scope.parent)
        receiver = frame.scope.body.receiver
        if owner is None or receiver is None:
            return ANYTHING
        found: list[Values] = []
        for each in self._evaluator.lookup(receiver, frame):
            if isinstance(each, Instance | Class):
                lineage = self.lineage(each.cls if isinstance(each, Instance) else each)
                rest = lineage[lineage.index(owner) + 1 :] if owner in lineage else []
                found.append(self._inherited(rest, name, each) or self._from_library(rest, name))
        return union(found) or ANYTHING

    @staticmethod
    def _own(lineage: Sequence[Class | str]) -> list[Class]:
        return [cls for cls in lineage if isinstance(cls, Class)]

    def _inherited(
        self, lineage: Sequence[Class | str], name: str, receiver: Instance | Class
    ) -> Values:
        for cls in lineage:
            if type(cls) is Class and name in cls.scope.body.names:
                found = self._evaluator.lookup(name, cls.scope.general())
                return tuple([_bind(each, receiver) for each in found])
        return ()

    def _from_library(self, lineage: Sequence[Class | str], name: str) -> Values:
        found = [self.of(base, name) for base in lineage if isinstance(base, str)]
        return tuple(each for each in union(found) if each is not v.PLAIN)

    def _overrides(self, cls: Class) -> dict[str, list[tuple[Class, Class]]]:
        """By name: each subclass that redefines it, with the class or mixin that does so."""
        if cls.overrides is None:
            cls.overrides = defaultdict(list)
            holders, reached, pending = set(self.lineage(cls)), {cls}, [cls]
            while pending:
                for subclass in pending.pop().children:
                    if subclass in reached:
                        continue
                    reached.add(subclass)
                    pending.append(subclass)
                    for holder in self.lineage(subclass):
                        if type(holder) is Class and holder not in holders:
                            holders.add(holder)
                            for name in (*holder.scope.body.names, *holder.scope.body.fields):
                                cls.overrides[name].append((subclass, holder))
        return cls.overrides

    def _field(self, holder: Class, name: str, instance: Instance) -> Values:
        found = []
        for _, number, value in holder.scope.body.fields.get(name, ()):
            method = holder.scope.module.scopes[number]
            frame = None
            if method.body.name.endswith(".__init__"):
                frame = self._initialising(instance).get(method)
            found.append(self._evaluator.evaluate(value, frame or method.general()))
        return union(found)

    def initialiser(self, instance: Instance) -> v.Function | None:
        for found in self._inherited(self.lineage(instance.cls), "__init__", instance):
            if type(found) is v.Function:
                return found
        return None

    def construction_hooks(self, cls: Class) -> list[str]:
        """The methods besides `__init__` that run when an instance is made."""
        if cls.hooks is None:
            lineage = self.lineage(cls)
            own = [each.scope for each in self._own(lineage)]
            cls.hooks = [name for scope in own for name in _HOOKS if name in scope.body.names]
            if frameworks.MODEL in lineage:
                cls.hooks += [name for scope in own for name in self._validators(scope)]
        return cls.hooks

    def _validators(self, model: v.Scope) -> Iterator[str]:
        for name, (expr, *_) in model.body.names.items():
            if expr[0] == s.DECORATED:
                decorators = self._evaluator.evaluate(expr[1], model.general())
                if not self._library.validators.isdisjoint(decorators):
                    yield name

    def _initialising(self, instance: Instance) -> dict[v.Scope, Frame]:
        """The frames of the instance's `__init__` and of those that it calls in its bases."""
        if instance not in self._initialisers:
            frames = self._initialisers[instance] = {}
            calls = self._evaluator.calls
            first = calls.initial_frame(instance)
            pending = [first] if first else []
            while pending:
                frame = pending.pop()
                if frames.setdefault(frame.scope, frame) is not frame:
                    continue
                for _, call, *_ in frame.scope.body.sites:
                    if call[0] == s.CALL and call[1][-1] == "__init__":
                        for callee in self._evaluator.evaluate(call[1], frame):
                            if type(callee) is v.Function and callee.scope not in frames:
                                pending.append(calls.frame_for(callee, call, frame))
        return self._initialisers[instance]

    def unsettled(
        self, found: Values, name: str, owners: Sequence[Value], is_fixed: bool
    ) -> Values:
        """An attribute that is missing or only a constant, with what others store there."""
        if self._index.is_mentioned(f"{name}="):
            found, is_fixed = union([found, self._stored_on(owners, name)]), False
        return (*found, v.VARIES) if found and not is_fixed else found

    def _stored_on(self, owners: Sequence[Value], name: str) -> Values:
        found = []
        for store, frame in self._stores(name):
            for owner in self._evaluator.evaluate(store[1], frame):
                if (owner.cls if type(owner) is Instance else owner) in owners:
                    found.append(self._evaluator.evaluate(store[3], frame))
        return union(found)

    def _stores(self, name: str) -> list[tuple[s.Expr, Frame]]:
        """Each `other.name = value` of the project."""
        return [
            (site[1], scope.general())
            for scope in self._index.mentioning(f"{name}=")
            for site in scope.body.accesses[f"{name}="]
        ]

    def thread_state(self) -> set[str]:
        """The attributes that the project stores on a `threading.local`, as `name` and `name=`."""
        names = {
            name
            for name in self._index.stored_names()
            for store, frame in self._stores(name)
            if any(map(self.is_thread_local, self._evaluator.evaluate(store[1], frame)))
        }
        return names | {f"{name}=" for name in names}

    def is_thread_local(self, value: Value) -> bool:
        if type(value) is Instance:
            return frameworks.THREAD_LOCAL in self.lineage(value.cls)
        return value == frameworks.THREAD_LOCAL


def _declares(cls: Class, name: str) -> bool:
    """Whether the class body itself annotates the field."""
    scopes = cls.scope.module.scopes
    return any(scopes[number] is cls.scope for _, number, _ in cls.scope.body.fields[name])


def _bind(value: Value, receiver: Instance | Class) -> Value:
    if type(value) is v.Property:
        getter = value.accessor
        return v.Property(v.Function(getter.scope, getter.outer, receiver, getter.veiled))
    if type(value) is not v.Function or value.receiver is not None:
        return value
    body = value.scope.body
    if body.receives_class:
        receiver = receiver.cls if isinstance(receiver, Instance) else receiver
    elif type(receiver) is Class or (
        body.receiver is None and value.scope.parent.body.kind == s.CLASS  # A static method.
    ):
        return value
    return v.Function(value.scope, value.outer, receiver, value.veiled)
