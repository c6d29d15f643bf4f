import ast
import os
from unittest import mock

import pytest

from bulldogger.project.layout import Project
from bulldogger.source.cache import FileCache
from bulldogger.source.files import Globs, python_files
from bulldogger.source.modules import Import, ModuleMap, imports_in
from bulldogger.source.parse import MAX_FILE_BYTES, SourceError, parse, read_lines, read_source


def files_of(project):
    return python_files(Project(str(project.root), str(project.root)))


def test_environments_and_hidden_folders_are_not_source(project):
    for name in ("a.py", "pkg/é b.py", "env/pyvenv.cfg", "env/x.py", ".tox/y.py", "notes.txt"):
        project.write(name, "")
    assert files_of(project) == ["a.py", "pkg/é b.py"]


def test_git_decides_where_there_is_git(project):
    for name in ("kept.py", "gone.py", "build/made.py", "env/pyvenv.cfg", "env/x.py"):
        project.write(name, "")
    project.write(".gitignore", "build/\n")
    project.run("git", "init", "-q")
    project.run("git", "add", "kept.py", "gone.py")
    (project.root / "gone.py").unlink()
    project.write("pkg/néw.py", "")
    assert files_of(project) == ["kept.py", "pkg/néw.py"]


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("tests", "app/tests/a.py", True),
        ("tests/", "tests/a.py", True),
        ("tests", "contests/a.py", False),
        ("*_pb2.py", "app/x_pb2.py", True),
        ("app/*.py", "app/sub/a.py", False),
        ("app/**/*.py", "app/a.py", True),
        ("app/**", "lib/app/a.py", False),
        ("./app", "app/a.py", True),
        ("app\\old", "app/old/a.py", True),
    ],
)
def test_globs(pattern, path, matches):
    assert Globs([pattern]).match(path) is matches


LAYOUT = ModuleMap(
    [
        "src/shop/__init__.py",
        "src/shop/queue.py",
        "src/shop/loose/part.py",
        "scripts/run.py",
        "scripts/helper.py",
        "scripts/redis.py",
        "libs/core/core/__init__.py",
        "tests/httpx/__init__.py",
    ],
    installed=["httpx"],
)


@pytest.mark.parametrize(
    ("importer", "module", "level", "stem"),
    [
        ("scripts/run.py", "shop.loose.part", 0, "src/shop/loose/part"),
        ("scripts/run.py", "helper", 0, "scripts/helper"),
        ("scripts/run.py", "core", 0, "libs/core/core"),
        ("scripts/run.py", "httpx", 0, None),
        ("scripts/redis.py", "redis", 0, None),
        ("src/shop/__init__.py", "queue", 0, None),
        ("src/shop/__init__.py", "queue", 1, "src/shop/queue"),
        ("src/shop/loose/part.py", "", 2, "src/shop"),
        ("src/shop/queue.py", "helper", 0, None),
        ("scripts/run.py", "helper", 5, None),
    ],
)
def test_imports_resolve(importer, module, level, stem):
    assert LAYOUT.resolve(importer, module, level) == stem


def test_module_names():
    assert LAYOUT.name("src/shop/loose/part.py") == "shop.loose.part"
    assert LAYOUT.name("libs/core/core/__init__.py") == "core"
    assert LAYOUT.name("scripts/run.py") == "scripts.run"
    package = ModuleMap(["__init__.py", "a.py"], "shop")
    assert package.name("a.py") == "shop.a"
    assert package.resolve("__init__.py", "shop.a") == "a"


def test_names_of_import_statements():
    plain, relative = ast.parse("import a.b, c.d as e\nfrom ..f import g as h").body
    assert imports_in(plain) == [
        Import("a", "a.b", 0, None, True),
        Import("e", "c.d", 0, None, False),
    ]
    assert imports_in(relative) == [Import("h", "f", 2, "g", False)]


@pytest.mark.parametrize(
    ("source", "kind"),
    [(b"def (", "syntax"), (b"\0", "syntax"), (b"'\xff'", "syntax"), (b"-" * 50_000, "too_deep")],
    ids=["grammar", "null", "encoding", "nesting"],
)
def test_bad_source_names_its_fault(source, kind):
    with pytest.raises(SourceError) as caught:
        parse(source)
    assert caught.value.kind == kind


def test_lines_are_numbered_as_python_does(tmp_path):
    (tmp_path / "a.py").write_bytes(b"a # \xe9\r\nb \x0c c\rd")
    assert read_lines(str(tmp_path / "a.py")) == ["a # \ufffd\n", "b \x0c c\n", "d"]


def test_a_huge_file_is_refused(project):
    with pytest.raises(SourceError, match="too_large"):
        read_source(str(project.write("big.py", "#" * (MAX_FILE_BYTES + 1))))


def test_the_cache_follows_content_version_and_damage(project, tmp_path):
    store = tmp_path / "cache" / "store"

    def run(version="1"):
        summarise = mock.Mock(side_effect=bytes.upper)
        cache = FileCache(str(project.root), str(store), version, summarise)
        summary = cache.get("a.py")
        cache.save()
        return summary, summarise.call_count

    path = project.write("a.py", "one")
    assert run() == (b"ONE", 1)
    assert run() == (b"ONE", 0)
    before = path.stat()
    path.write_text("two")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run() == (b"TWO", 1)
    store.write_bytes(store.read_bytes().replace(b"TWO", b"BAD"))
    assert run() == (b"TWO", 1)
    assert run("2") == (b"TWO", 1)
