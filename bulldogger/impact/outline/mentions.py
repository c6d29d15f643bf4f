"""How an outline spells the names that a piece of code mentions: `QUALIFIER:NAME`.

A qualifier is one of the marks below, or the name that stands before the dot when the expression
starts from an import. So `conf.LIMIT` and `from conf import LIMIT` both give `conf:LIMIT`.
"""

import ast
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator

from bulldogger.impact import nodes
from bulldogger.impact.outline.scan import Dotted, Scan, dotted_of
from bulldogger.source.modules import Import, imports_in, stem_of

GLOBAL = ""
ANYWHERE, AS_VALUE = nodes.ANYWHERE, nodes.AS_VALUE
IMPORTS = "<"  # NAME is a top-level module, or `package.module`.
STAR = "*"  # `from NAME import *`
DEFINES = "="
DOCSTRING = '"'
HANDED = "&"  # It is used other than by calling it, so its signature may be looked at.
FILE_NAME = "/"  # In a string.

ANY_MODULE = "*"  # As a NAME after `AS_VALUE`: the code looks for a module by a computed name.

_READS_DOCSTRINGS = {
    *("?:__doc__", "inspect:getdoc", ":getdoc", ":help", "pydoc:render_doc"),
    *("doctest:testmod", ":testmod"),
}
_DOTTED = re.compile(r"[^\W\d]\w*(?:[.:]\w+)*")
_TYPE = re.compile(r"[\w.]+(?:\[| ?\|)[\w.\[\], |]+")  # An annotation in quotes.
_FILE_NAME = re.compile(r"\w[\w-]{0,80}(?:\.\w{1,12}){1,3}(?![\w(])")
_FINDS_MODULES = ("__import__", "find_spec")
_LONGEST_STRING = 200


def module_name(path: str) -> str:
    """The last part of the name under which the file is imported."""
    return stem_of(path).rpartition("/")[2]


def string_name(text: str) -> str:
    """A string literal may be a secret, so only its checksum is kept."""
    return f"#{zlib.crc32(text.encode(errors='surrogatepass')):x}"


class Speller:
    """For one file. Learn all its imports before asking for words."""

    def __init__(self, path: str) -> None:
        self._path = path
        # Bound name -> dotted target. A relative import starts with an empty part.
        self.aliases: dict[str, Dotted] = {}
        self._ambiguous: set[str] = set()  # Imported from more than one place.
        self._spelled: dict[Dotted, list[str]] = {}

    def learn(self, scan: Scan) -> None:
        for each in imports_of(scan):
            target = self.target(each)
            target = target[:1] if each.binds_top else target
            if self.aliases.setdefault(each.bound, target) != target:
                self._ambiguous.add(each.bound)

    def target(self, imported: Import) -> Dotted:
        parts = [*imported.module.split("."), imported.member]
        if imported.level:
            return ("", *self._path.split("/")[: -imported.level], *filter(None, parts))
        return tuple(filter(None, parts))

    def expanded(self, dotted: Dotted) -> str:
        """Dotted; from the imported module on, after an `IMPORTS` mark, if it starts from one."""
        if dotted[0] in self.aliases:
            return IMPORTS + ".".join((*self.aliases[dotted[0]], *dotted[1:]))
        return ".".join(dotted)

    def words(self, scans: Iterable[Scan], attributes: Iterable[str] = ()) -> str:
        found = {f"{ANYWHERE}:{name}" for name in attributes}
        for scan in scans:
            for dotted in scan.values | scan.callees:
                found.update(self._spelled.get(dotted) or self._spell(dotted))
            found.update(self._others(scan))
        if not _READS_DOCSTRINGS.isdisjoint(found):
            found.update([f"{DOCSTRING}:{word.partition(':')[2]}" for word in found])
        return " ".join(found)

    def import_words(self, imported: Import) -> Iterator[str]:
        target = self.target(imported)
        yield f"{IMPORTS}:{target[0] or target[1]}"
        for package, name in itertools.pairwise(target):
            yield f"{STAR}:{package}" if name == "*" else f"{IMPORTS}:{package}.{name}"
        if imported.member and len(target) > 1:
            yield f"{target[-2] or ANYWHERE}:{imported.member}"

    def _spell(self, dotted: Dotted) -> list[str]:
        words = self._spelled[dotted] = [f"{GLOBAL}:{dotted[0]}"]
        if dotted[0] in self.aliases and dotted[0] not in self._ambiguous:
            parts = (self.aliases[dotted[0]][-1], *dotted[1:])
            words += [f"{before}:{name}" for before, name in itertools.pairwise(parts)]
        else:
            words += [f"{ANYWHERE}:{name}" for name in dotted[1:]]
        if dotted[-1] == "__doc__":
            words.append(f"{ANYWHERE}:__doc__")
        return words

    def _others(self, scan: Scan) -> Iterator[str]:
        yield from (f"{HANDED}:{name}" for name in scan.attributes)
        for dotted in scan.values:
            if len(dotted) > 1 or dotted[0] not in scan.bound:
                yield f"{HANDED}:{dotted[-1]}"
            if dotted[0] in self.aliases:
                parts = (self.aliases[dotted[0]][-1], *dotted[1:])
                yield f"{AS_VALUE}:{parts[-2 if parts[-1] == '__dict__' else -1]}"
        looks_up_itself = ("sys", "modules") in scan.values and ("__name__",) in scan.values
        if looks_up_itself or ("globals",) in scan.callees:
            yield f"{AS_VALUE}:{module_name(self._path)}"
        yield from (f"{ANYWHERE}:{name}" for name in scan.attributes)
        searches = _searches_for_modules(scan)
        if not all(call.args and type(call.args[0]) is ast.Constant for call in searches):
            yield f"{AS_VALUE}:{ANY_MODULE}"
        finds_modules = searches or ("sys", "modules") in scan.values
        for text in scan.strings:
            if len(text) <= _LONGEST_STRING:
                yield from _words_in_string(text, finds_modules=bool(finds_modules))
        for node in scan.noted:
            if type(node) is ast.MatchClass:
                yield from (f"{ANYWHERE}:{name}" for name in node.kwd_attrs)
            elif type(node) is ast.AugAssign and type(node.target) is ast.Name:
                yield f"{GLOBAL}:{node.target.id}"
        for imported in imports_of(scan):
            yield from self.import_words(imported)


def _words_in_string(text: str, *, finds_modules: bool) -> Iterator[str]:
    if _DOTTED.fullmatch(text) or _TYPE.fullmatch(text):
        parts = [*map(string_name, re.findall(r"\w+", text))]
        yield from (f"{ANYWHERE}:{part}" for part in parts)
        # "shop.settings" may be given to a library that imports it.
        modules = parts if finds_modules else parts[1:][-1:]
        yield from (f"{AS_VALUE}:{part}" for part in modules)
    if "." in text:
        yield from (f"{FILE_NAME}:{string_name(name)}" for name in _FILE_NAME.findall(text))


def _searches_for_modules(scan: Scan) -> list[ast.Call]:
    if not any(dotted[-1] in _FINDS_MODULES for dotted in scan.callees):
        return []
    return [call for call in scan.calls if "".join(dotted_of(call)[-1:]) in _FINDS_MODULES]


def imports_of(scan: Scan) -> list[Import]:
    return [
        each
        for node in scan.noted
        if type(node) is ast.Import or type(node) is ast.ImportFrom
        for each in imports_in(node)
    ]
