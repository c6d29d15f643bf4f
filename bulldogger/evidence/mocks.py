"""Whether a test has mocked something that rendering calls.

A snapshot is taken in tests that go on to pass, and those may count their mocks' calls.
"""

import builtins
import os
import re
import tokenize

_UNUSED_BUILTINS = ("open", "print", "input", "exit", "quit", "help", "breakpoint")
_WATCHED = [
    (vars(module), name, vars(module)[name])
    for module, names in (
        (
            builtins,
            [
                n
                for n in vars(builtins)
                if n.islower() and n[0] != "_" and n not in _UNUSED_BUILTINS
            ],
        ),
        (re, ("compile", "findall", "finditer", "fullmatch", "match", "search", "sub")),
        (os, ("fsdecode", "fspath", "lstat", "readlink")),
        (tokenize, ("detect_encoding",)),
    )
    for name in names
]


def our_tools_are_unmocked() -> bool:
    # No builtin is called here, since any may be the mock.
    return not [
        name for namespace, name, original in _WATCHED if namespace.get(name) is not original
    ]
