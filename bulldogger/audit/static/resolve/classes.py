"""The tree of the project's classes: bases, order of look-up, overrides and constructors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bulldogger.audit.static import frameworks
from bulldogger.audit.static import summary as s
from bulldogger.audit.static.resolve import values as v
from bulldogger.audit.static.resolve.evaluate import Evaluator
from bulldogger.audit.static.resolve.values import Class, Instance, Value, Values

_HOOKS = ("__new__", "__post_init__", "__attrs_post_init__", "model_post_init")


def link_classes(evaluator: Evaluator) -> None:
    classes = evaluator.index.classes.values()
    for cls in classes:
        outer = cls.scope.parent.general()
        for base in evaluator.any_of(cls.scope.body.bases, outer):
            if isinstance(base, Class | str) and base is not cls:
                cls.bases.append(base)
                if isinstance(base, Class):
                    base.children.append(cls)
    for cls in classes:  # Whatever was asked so far saw only part of the tree.
        cls.lineage = cls.overrides = None
        cls.instance.memo.clear()


def lineage_of(cls: Class) -> list[Class | str]:
    """The order of look-up. As in Python, a shared base follows all that derive from it."""
    if cls.lineage is None:
        cls.lineage = [cls]
        ancestors = [
            each
            for base in cls.bases
            for each in ([base] if isinstance(base, str) else lineage_of(base))
            if each is not cls
        ]
        cls.lineage += reversed(dict.fromkeys(reversed(ancestors)))
    return cls.lineage


def overrides_of(cls: Class) -> dict[str, list[tuple[Class, Class]]]:
    """By name: each subclass that redefines it, with the class or mixin that does so."""
    if cls.overrides is None:
        cls.overrides = defaultdict(list)
        holders, reached, pending = set(lineage_of(cls)), {cls}, [cls]
        while pending:
            for subclass in pending.pop().children:
                if subclass in reached:
                    continue
                reached.add(subclass)
                pending.append(subclass)
                for holder in lineage_of(subclass):
                    if type(holder) is Class and holder not in holders:
                        holders.add(holder)
                        for name in (*holder.scope.body.names, *holder.scope.body.fields):
                            cls.overrides[name].append((subclass, holder))
    return cls.overrides


def inherited(
    evaluator: Evaluator, lineage: Sequence[Class | str], name: str, receiver: Instance | Class
) -> Values:
    for cls in lineage:
        if type(cls) is Class and name in cls.scope.body.names:
            found = evaluator.lookup(name, cls.scope.general())
            return tuple([_bind(each, receiver) for each in found])
    return ()


def initialiser(evaluator: Evaluator, instance: Instance) -> v.Closure | None:
    for found in inherited(evaluator, lineage_of(instance.cls), "__init__", instance):
        if type(found) is v.Closure:
            return found
    return None


def construction_hooks(evaluator: Evaluator, cls: Class) -> list[str]:
    """The methods besides `__init__` that run when an instance is made."""
    if cls.hooks is None:
        lineage = lineage_of(cls)
        own = [each.scope for each in lineage if type(each) is Class]
        cls.hooks = [name for scope in own for name in _HOOKS if name in scope.body.names]
        if frameworks.MODEL in lineage:
            cls.hooks += [name for scope in own for name in _validators(evaluator, scope)]
    return cls.hooks


def _validators(evaluator: Evaluator, model: v.CodeScope) -> Iterator[str]:
    for name, (expr, *_) in model.body.names.items():
        if expr[0] == s.DECORATED:
            decorators = evaluator.evaluate(expr[1], model.general())
            if not evaluator.library.validators.isdisjoint(decorators):
                yield name


def thread_state(evaluator: Evaluator) -> set[str]:
    """The attributes that the project stores on a `threading.local`, as `name` and `name=`."""
    names = {
        name
        for name in evaluator.index.stored_names()
        for store, frame in evaluator.stores(name)
        if any(map(is_thread_local, evaluator.evaluate(store[1], frame)))
    }
    return names | {f"{name}=" for name in names}


def is_thread_local(value: Value) -> bool:
    if type(value) is Instance:
        return frameworks.THREAD_LOCAL in lineage_of(value.cls)
    return value == frameworks.THREAD_LOCAL


def _bind(value: Value, receiver: Instance | Class) -> Value:
    if type(value) is v.Property:
        getter = value.accessor
        return v.Property(v.Closure(getter.scope, getter.outer, receiver, getter.is_wrapped))
    if type(value) is not v.Closure or value.receiver is not None:
        return value
    body = value.scope.body
    if body.receives_class:
        receiver = receiver.cls if isinstance(receiver, Instance) else receiver
    elif type(receiver) is Class or (
        body.receiver is None and value.scope.parent.body.kind == s.CLASS  # A static method.
    ):
        return value
    return v.Closure(value.scope, value.outer, receiver, value.is_wrapped)
