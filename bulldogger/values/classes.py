"""What a class and its instances hold, read without running any of their code.

`isinstance`, `getattr` and even hashing a class can all reach project code, through `__class__`,
`__getattr__` or a metaclass. So we go through `type`'s own descriptors, and key classes by `id`.
"""

import enum
import re
import sys
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from bulldogger.base.terminal import printable
from bulldogger.host.paths import is_installed
from bulldogger.values.names import Secrecy, looks_random, may_be_key, secrecy_of, words_of
from bulldogger.values.redact import as_text

name_of = type.__dict__["__name__"].__get__
_qualname_of = type.__dict__["__qualname__"].__get__
_module_of = type.__dict__["__module__"].__get__
mro_of = type.__dict__["__mro__"].__get__
namespace_of = type.__dict__["__dict__"].__get__

CODE_TYPES = (type, FunctionType, MethodType, BuiltinFunctionType, ModuleType)

_MOST_FIELDS = 100_000
_HOLDERS_OF_DATA = ("builtins", "collections", "types")
_SECRET_WRAPPERS = r"_?(Secret|Sensitive)(Str|String|Bytes|Text|Value|Base|Field)?"
_NAMES_OF_A_BLANK_REPR = {"class__", "name__", "qualname__", "type", "id", "hex", "format"}
_MASK = r"(?i)\*\*\*|•|x{4}|redact|hidden|masked|censor"
_TEST_CASE_FIELDS = (
    *("_testMethod", "_outcome", "_cleanups", "_subtest", "_type_equality_funcs", "_asyncio"),
    *("_TestCase__", "_unique_id_gen", "_traceback_id_gens", "exception_handlers", "_mirrorOutput"),
)


class Discretion(enum.IntEnum):
    """How much of an instance its class means to keep out of sight."""

    NONE = enum.auto()
    OWN_REPR = enum.auto()  # Private text that a hand-written repr leaves out may be a secret.
    TEXT = enum.auto()  # The class's name or repr says that its text is one.
    ALL = enum.auto()  # A secret wrapper, such as pydantic's SecretStr.


@dataclass(frozen=True, slots=True, eq=False)
class Layout:
    name: str
    lineage: tuple[str, ...]  # "package.Name" of the class and each base, nearest first.
    # Descriptors would keep their class alive, so we note which base in the lineage has them.
    slots: Mapping[str, int]
    dict_owner: int | None
    hidden: frozenset[str]  # Fields declared with repr=False, or with a secret's type.
    uncompared: frozenset[str]
    is_test_case: bool
    is_librarys: bool  # Of an installed package or the standard library, and no mere container.
    discretion: Discretion
    shown_by_repr: frozenset[str]
    properties: frozenset[str]
    tuple_fields: tuple[str, ...]


_layouts: dict[int, tuple[Layout, "weakref.ref[type]"]] = {}


def layout_of(cls: type) -> Layout:
    key = id(cls)
    cached = _layouts.get(key)
    if cached is None:
        if len(_layouts) > 5000:
            _layouts.clear()
        cached = _layouts[key] = (_study(cls), weakref.ref(cls, lambda _: _layouts.pop(key, None)))
    return cached[0]


def is_exactly(value: object, *classes: type) -> bool:
    """`type(value) in classes` would run a metaclass's `__eq__`."""
    return id(type(value)) in map(id, classes)


def base_of(value: object, layout: Layout, key: str) -> Any:
    """The class that `key` names in the value's lineage."""
    return mro_of(type(value))[layout.lineage.index(key)]


def class_attribute(cls: Any, name: str) -> Any:
    return _class_attribute([namespace_of(base) for base in mro_of(cls)], name)


def class_name(cls: type) -> str:
    return printable(name_of(cls))


def full_class_name(cls: type) -> str:
    """`module.Qualified.Name`, without the module for a built-in."""
    module = module_of_class(cls)
    qualname = printable(_qualname_of(cls))
    return qualname if module in ("builtins", "") else f"{module}.{qualname}"


def _read(value: object, owner: int, name: str) -> Any:
    return namespace_of(mro_of(type(value))[owner])[name].__get__(value)


def instance_dict(value: object) -> dict[Any, Any]:
    return _instance_dict(value, layout_of(type(value)).dict_owner)


def _instance_dict(value: object, owner: int | None) -> dict[Any, Any]:
    found: Any = {} if owner is None else _read(value, owner, "__dict__")
    if type(found) is MappingProxyType:  # A class's own.
        return dict(found)
    return found if type(found) is dict else dict(dict.items(found))


def field(value: object, name: str, default: Any = None) -> Any:
    """One stored attribute, as `getattr` would find it if the class ran no code."""
    layout = layout_of(type(value))
    owner = layout.slots.get(name)
    if owner is None:
        return _instance_dict(value, layout.dict_owner).get(name, default)
    try:
        return _read(value, owner, name)
    except AttributeError:
        return default


def fields_of(value: object, layout: Layout) -> list[tuple[str, Any]]:
    """The stored attributes worth showing, public ones first."""
    stored: list[tuple[Any, Any]] = []
    for name, owner in layout.slots.items():
        try:
            stored.append((name, _read(value, owner, name)))
        except AttributeError:  # Not set yet.
            continue
    if layout.dict_owner is not None:
        stored += islice(dict.items(_read(value, layout.dict_owner, "__dict__")), _MOST_FIELDS)
    public, private = [], []
    for pair in stored:
        name = pair[0]
        if type(name) is not str or (layout.is_test_case and _is_runners_own(*pair)):
            continue
        if name[:1] != "_":
            public.append(pair)
        elif name == "__pydantic_extra__" and type(pair[1]) is dict:
            public += islice(pair[1].items(), _MOST_FIELDS)
        elif name[-2:] != "__":
            private.append(pair)
    return public + private


def _is_runners_own(name: str, value: Any) -> bool:
    """pytest also stores the running test method on its instance."""
    return name.startswith(_TEST_CASE_FIELDS) or type(value) is MethodType


def concealed_fields(layout: Layout, fields: list[tuple[str, Any]]) -> frozenset[str]:
    """The fields that the class hides on purpose, whatever their names."""
    if layout.discretion is Discretion.NONE:
        return layout.hidden
    texts = {name: text for name, value in fields if (text := as_text(value, 200))}
    # A URL's repr masks its password, which we find by its shape.
    texts = {name: text for name, text in texts.items() if not _is_plain_address(text)}
    # A field called `password` explains why the class speaks of one: the others are innocent.
    if layout.discretion is Discretion.TEXT and not any(
        secrecy_of(name) >= Secrecy.WHEN_TEXT for name in texts
    ):
        return layout.hidden.union(texts)
    shown = layout.shown_by_repr
    shows_nothing = shown <= _NAMES_OF_A_BLANK_REPR  # Any method that it calls may show a field.
    return layout.hidden.union(
        name
        for name, text in texts.items()
        if name[:1] == "_"
        and (public := name.lstrip("_")) not in shown
        and (
            looks_random(text)
            or (shows_nothing and (public not in layout.properties or may_be_key(text)))
        )
    )


def _is_plain_address(text: str) -> bool:
    is_address = text.startswith(("/", "http://", "https://", "ws://", "wss://"))
    return is_address and not any(map(may_be_key, text.split("/")))


def _study(cls: type) -> Layout:
    bases = mro_of(cls)
    namespaces = [namespace_of(base) for base in bases]
    lineage = tuple(_lineage_key(base) for base in bases)
    own_reprs = _own_reprs(namespaces)
    own_repr = next(iter(own_reprs), None)
    declared = _declared_fields(namespaces)
    tuple_fields: Any = _class_attribute(namespaces, "_fields") if issubclass(cls, tuple) else None
    return Layout(
        name=class_name(cls),
        lineage=lineage,
        slots=_slots(namespaces),
        dict_owner=_dict_owner(namespaces),
        hidden=frozenset(name for name, each in declared if _hides_itself(each)),
        uncompared=frozenset(
            name for name, each in declared if False in (field(each, "compare"), field(each, "eq"))
        ),
        is_test_case="unittest.TestCase" in lineage,
        discretion=_discretion(bases, own_repr, is_test="unittest.TestCase" in lineage),
        is_librarys=_is_librarys(cls),
        shown_by_repr=frozenset(name.lstrip("_") for code in own_reprs for name in code.co_names),
        properties=frozenset(
            name for space in namespaces for name, each in space.items() if type(each) is property
        )
        if own_repr
        else frozenset(),
        tuple_fields=tuple(tuple_fields) if _is_names(tuple_fields) else (),
    )


def module_of_class(cls: type) -> str:
    try:
        module = _module_of(cls)
    except AttributeError:
        return ""
    return printable(module) if type(module) is str else ""


def _is_librarys(cls: type) -> bool:
    name = module_of_class(cls)
    module = sys.modules.get(name)
    file = module.__dict__.get("__file__") if type(module) is ModuleType else None
    is_own = module is None or (type(file) is str and not is_installed(file))
    return not is_own and name not in (*_HOLDERS_OF_DATA, "__main__")


def _lineage_key(cls: type) -> str:
    package = module_of_class(cls).partition(".")[0]
    return f"{package if package == '_pytest' else package.lstrip('_')}.{class_name(cls)}"


def _class_attribute(namespaces: list[Mapping[str, Any]], name: str) -> Any:
    return next((namespace[name] for namespace in namespaces if name in namespace), None)


def _is_names(value: Any) -> bool:
    return (type(value) is tuple or type(value) is list) and all(
        type(name) is str for name in value
    )


def _slots(namespaces: list[Mapping[str, Any]]) -> dict[str, int]:
    """Bases first, and in the order declared, which the interpreter does not keep."""
    slots = {}
    for owner, namespace in reversed(list(enumerate(namespaces))):
        declared: Any = namespace.get("__slots__")
        for name in (*(declared if _is_names(declared) else ()), *namespace):
            if type(namespace.get(name)) is MemberDescriptorType and name != "__dict__":
                slots[name] = owner
    return slots


def _dict_owner(namespaces: list[Mapping[str, Any]]) -> int | None:
    """The interpreter's own `__dict__`. A proxy's would load whatever it stands for."""
    for owner, namespace in enumerate(namespaces):
        found = namespace.get("__dict__")
        if type(found) is MemberDescriptorType or (
            type(found) is GetSetDescriptorType
            and (
                (found.__doc__ or "").startswith("dictionary for instance variables")
                or module_of_class(found.__objclass__) in ("builtins", "collections", "ast")
            )
        ):
            return owner
    return None


def _declared_fields(namespaces: list[Mapping[str, Any]]) -> list[tuple[str, Any]]:
    """The declarations of a dataclass, or of an attrs or pydantic class, by name."""
    declared: list[tuple[Any, Any]] = []
    for table in ("__dataclass_fields__", "__pydantic_fields__", "model_fields", "__fields__"):
        found = _class_attribute(namespaces, table)
        if type(found) is dict:
            declared += found.items()
    attributes = _class_attribute(namespaces, "__attrs_attrs__")
    if issubclass(type(attributes), tuple):
        declared += [(field(each, "name"), each) for each in tuple.__iter__(attributes)]
    return [(name, each) for name, each in declared if type(name) is str]


def _hides_itself(declaration: object) -> bool:
    shown = field(field(declaration, "field_info", declaration), "repr", True)
    # attrs also takes a function here, which is how people mask a value.
    if shown is False or (type(shown) is FunctionType and _speaks_of_secrets(shown.__code__)):
        return True
    annotation = field(declaration, "annotation")
    choices = field(annotation, "__args__")  # As in `SecretStr | None`.
    return any(map(_is_secret_wrapper, choices if type(choices) is tuple else [annotation]))


def _is_secret_wrapper(cls: Any) -> bool:
    bases = mro_of(cls) if issubclass(type(cls), type) else ()
    return any(re.fullmatch(_SECRET_WRAPPERS, class_name(base).partition("[")[0]) for base in bases)


def _own_reprs(namespaces: list[Mapping[str, Any]]) -> list[CodeType]:
    """The code of a hand-written `__repr__`, and of such a `__str__`, which it may well use."""
    codes = []
    for name in ("__repr__", "__str__"):
        found = _class_attribute(namespaces, name)
        if (
            type(found) is FunctionType
            and "__wrapped__" not in found.__dict__  # dataclasses
            and not found.__code__.co_filename.startswith("<attrs")
            and not str(found.__module__).startswith(("unittest", "pydantic.", "collections"))
        ):
            codes.append(found.__code__)
    return codes


def _discretion(bases: tuple[type, ...], own_repr: CodeType | None, is_test: bool) -> Discretion:
    if _is_secret_wrapper(bases[0]):
        return Discretion.ALL
    is_error = issubclass(bases[0], BaseException)
    if not (is_test or is_error) and _names_a_secret(class_name(bases[0])):
        return Discretion.TEXT
    if own_repr is None or is_error:
        return Discretion.NONE
    speaks = _speaks_of_secrets(own_repr, own_name=class_name(bases[0]))
    return Discretion.TEXT if speaks else Discretion.OWN_REPR


def _names_a_secret(name: str) -> bool:
    """True for `ApiKey` and `DbPassword`; not for `PasswordForm` or a lexer's `NumberToken`."""
    words = words_of(name)
    endings = ("".join(words[-2:]), "".join(words[-1:]))
    return words[:1] != ["test"] and Secrecy.ALWAYS in map(secrecy_of, endings)


def _speaks_of_secrets(code: CodeType, own_name: str = "") -> bool:
    """Whether a repr masks or labels one. In `Token: 12`, the label is only the class's name."""
    texts = [constant for constant in code.co_consts if type(constant) is str]
    labels = [name for text in texts for name in re.findall(r"(\w+) ?[=:]", text)]
    return (
        "*" in texts
        or any(re.search(_MASK, text) for text in texts)
        or any(name != own_name and secrecy_of(name) >= Secrecy.WHEN_TEXT for name in labels)
    )
