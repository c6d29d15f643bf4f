"""Attributes of modules, classes, instances and library objects."""

from collections.abc import Sequence

from bulldogger.audit.static import frameworks
from bulldogger.audit.static import summary as s
from bulldogger.audit.static.resolve import values as v
from bulldogger.audit.static.resolve.call_frames import CallFrames
from bulldogger.audit.static.resolve.classes import inherited, lineage_of, overrides_of
from bulldogger.audit.static.resolve.evaluate import Evaluator
from bulldogger.audit.static.resolve.values import Class, Instance, StaticFrame, Values
from bulldogger.audit.static.summary import Expr

_MAX_GETTERS = 30  # A property with more overrides is still followed, but its value is unknown.


class Members:
    def __init__(self, evaluator: Evaluator, frames: CallFrames) -> None:
        self._frames = frames
        self._evaluator = evaluator
        self._index = evaluator.index
        self._library = evaluator.library
        self._memo: v.Memo = {}
        self._initialisers: dict[Instance, dict[v.CodeScope, StaticFrame]] = {}
        evaluator.handlers |= {
            s.ATTRIBUTE: self._attribute,
            s.SUPER: lambda expr, frame: self.read(self.above(expr[1], frame)),
            s.IMPORT: self._import,
            s.ITEM: self._item,
            s.ENTERED: self._entered,
        }

    def _attribute(self, expr: Expr, frame: StaticFrame) -> Values:
        return self.read(self.of_any(self._evaluator.evaluate(expr[1], frame), expr[2]))

    def _import(self, expr: Expr, frame: StaticFrame) -> Values:
        _, dotted, level, member, binds_top = expr
        importer = frame.scope.module
        stem = self._index.layout.resolve(importer.path, dotted, level)
        if stem is None:
            name = dotted.partition(".")[0] if binds_top else dotted
            module = v.UNKNOWN if level else self._library.module(name)
        else:
            for _ in range(dotted.count(".") if binds_top else 0):
                stem = stem.rpartition("/")[0]
            module = self._index.module(stem)
            if module is importer and member and (child := self._index.layout.child(stem, member)):
                return (self._index.module(child),)  # `from . import child`, in the package itself.
        return (module,) if member is None else self.of(module, member)

    def _item(self, expr: Expr, frame: StaticFrame) -> Values:
        key, found = expr[2], list[Values]()
        for container in self._evaluator.evaluate(expr[1], frame):
            if type(container) is v.Container:
                found.append(self._evaluator.entries(container, key))
            elif type(container) is v.Class:
                found.append((container,))  # `Generic[T]`
            elif type(container) is str:
                found.append(
                    (self._library.listed_result(f"{container}.__getitem__") or container,)
                )
            elif type(container) is v.Instance:
                found.append(self._method_result(container, "__getitem__", frame))
        return v.union(found) or v.ANYTHING

    def _entered(self, expr: Expr, frame: StaticFrame) -> Values:
        found: list[Values] = []
        for manager in self._evaluator.evaluate(expr[1], frame):
            if type(manager) is v.Generator:
                found.append(self._evaluator.yielded(manager.frame))
            elif type(manager) is v.Instance:
                entered = self._method_result(manager, expr[2], frame)
                found.append(entered if v.is_known_object(entered) else (manager,))
            else:
                found.append((manager,))
        return v.union(found)

    def _method_result(self, instance: Instance, name: str, frame: StaticFrame) -> Values:
        call = s.call_of((s.GIVEN, self.of(instance, name)), s.UNKNOWN)
        return self._evaluator.evaluate_once(call, frame)

    def of_any(self, owners: Values, name: str) -> Values:
        if len(owners) == 1:
            return self.of(owners[0], name) or v.ANYTHING
        return v.union([self.of(owner, name) for owner in owners]) or v.ANYTHING

    def of(self, owner: v.Value, name: str) -> Values:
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
                return self._evaluator.stored_on([owner], name)
            return (self._library.attribute(owner, name),)
        if type(owner) is v.Module:
            return self._evaluator.of_module(owner, name) or v.ANYTHING
        if type(owner) is Class:
            return self._evaluator.remember(self._memo, (owner, name), self._of_class, owner, name)
        if type(owner) is v.Constant:
            return () if owner.value is None else (v.PLAIN,)
        return (v.PLAIN,) if type(owner) is v.Container else v.ANYTHING

    def read(self, found: Values) -> Values:
        if len(found) == 1 and type(found[0]) is not v.Property:
            return found
        getters = [each.accessor for each in found if type(each) is v.Property]
        if not getters:
            return found
        others = tuple(each for each in found if type(each) is not v.Property)
        if len(getters) > _MAX_GETTERS:
            getters, others = getters[:1], (*others, v.UNKNOWN)
        frames = map(self._frames.bare_frame, getters)
        return v.union([others, *map(self._frames.returned, frames)])

    def _of_class(self, cls: Class, name: str) -> Values:
        lineage = lineage_of(cls)
        found = inherited(self._evaluator, lineage, name, cls)
        if v.all_constant(found):
            stored = [
                self._field(each, name, cls.instance) for each in lineage if type(each) is Class
            ]
            found = v.union([found, *stored])
        if v.all_constant(found):
            found = self._evaluator.with_outside_stores(found, name, lineage, name.isupper())
        return found or self._from_library(lineage, name)

    def _of_instance(self, instance: Instance, name: str) -> Values:
        if name == "__class__":
            return (instance.cls,)
        lineage = lineage_of(instance.cls)
        groups = [inherited(self._evaluator, lineage, name, instance)]
        for cls in lineage:
            if type(cls) is Class and name in cls.scope.body.fields:
                groups.append(self._field(cls, name, instance))
                if _declares(cls, name) and v.is_known_object(groups[-1]):
                    break  # It narrows what its bases say.
        if not any(groups):
            groups.append(self._from_library(lineage, name))
        if instance.cls.children and not instance.exact:
            for subclass, holder in overrides_of(instance.cls).get(name, ()):
                groups.append(inherited(self._evaluator, [holder], name, subclass.instance))
                groups.append(self._field(holder, name, subclass.instance))
        found = v.union(groups)
        if not found and not name.startswith("_") and self.of(instance, "__getattr__"):
            frame = instance.cls.scope.general()
            return self._method_result(instance, "__getattr__", frame)
        if v.all_constant(found):
            return self._evaluator.with_outside_stores(
                found, name, lineage, name.isupper() or bool(instance.bindings)
            )
        return found

    def above(self, name: str, frame: StaticFrame) -> Values:
        """`super().name` in a method."""
        owner = self._index.classes.get(frame.scope.parent)
        receiver = frame.scope.body.receiver
        if owner is None or receiver is None:
            return v.ANYTHING
        found: list[Values] = []
        for each in self._evaluator.lookup(receiver, frame):
            if isinstance(each, Instance | Class):
                lineage = lineage_of(each.cls if isinstance(each, Instance) else each)
                rest = lineage[lineage.index(owner) + 1 :] if owner in lineage else []
                found.append(
                    inherited(self._evaluator, rest, name, each) or self._from_library(rest, name)
                )
        return v.union(found) or v.ANYTHING

    def _from_library(self, lineage: Sequence[Class | str], name: str) -> Values:
        found = [self.of(base, name) for base in lineage if isinstance(base, str)]
        return tuple(each for each in v.union(found) if each is not v.PLAIN)

    def _field(self, holder: Class, name: str, instance: Instance) -> Values:
        found = []
        for _, number, value in holder.scope.body.fields.get(name, ()):
            method = holder.scope.module.scopes[number]
            frame = None
            if method.body.name.endswith(".__init__"):
                frame = self._initialising(instance).get(method)
            found.append(self._evaluator.evaluate(value, frame or method.general()))
        return v.union(found)

    def _initialising(self, instance: Instance) -> dict[v.CodeScope, StaticFrame]:
        """The frames of the instance's `__init__` and of those that it calls in its bases."""
        if instance not in self._initialisers:
            frames = self._initialisers[instance] = {}
            first = self._frames.initial_frame(instance)
            pending = [first] if first else []
            while pending:
                frame = pending.pop()
                if frames.setdefault(frame.scope, frame) is not frame:
                    continue
                for _, call, *_ in frame.scope.body.sites:
                    if call[0] == s.CALL and call[1][-1] == "__init__":
                        for callee in self._evaluator.evaluate(call[1], frame):
                            if type(callee) is v.Closure and callee.scope not in frames:
                                pending.append(self._frames.frame_for(callee, call, frame))
        return self._initialisers[instance]


def _declares(cls: Class, name: str) -> bool:
    """Whether the class body itself annotates the field."""
    scopes = cls.scope.module.scopes
    return any(scopes[number] is cls.scope for _, number, _ in cls.scope.body.fields[name])
