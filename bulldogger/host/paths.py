"""What kind of file a path names, by the path alone. `Project.owns` also looks at the disk."""

import os
import sys

OUR_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
STANDARD_FOLDER = os.path.join(os.path.dirname(os.__file__), "")
PACKAGE_FOLDERS = ("site-packages", "dist-packages")
# The file name of the code that `stack.unseen` has marked.
WRAPPER_FILE = "<bulldogger, which warnings pass over like importlib._bootstrap>"


def is_our_file(file: str) -> bool:
    return file.startswith((OUR_FOLDER, WRAPPER_FILE))


def is_installed(file: str) -> bool:
    """Of a package, of the standard library, or ours."""
    return (
        "site-packages" in file
        or "dist-packages" in file
        or file.startswith((STANDARD_FOLDER, OUR_FOLDER))
    )


def is_test_file(path: str) -> bool:
    """`path` is from the project's root, with slashes."""
    *folders, name = path.split("/")
    return (
        "tests" in folders
        or "test" in folders
        or name in ("test.py", "tests.py", "conftest.py")
        or name.endswith(("_test.py", "_tests.py"))
        or (name.startswith("test_") and name.endswith(".py"))
    )


def package_folders() -> list[str]:
    """Those on the import path."""
    paths = dict.fromkeys(each for each in sys.path if type(each) is str)
    return [each for each in paths if each.endswith(PACKAGE_FOLDERS)]


def package_of(file: str) -> tuple[str, str] | None:
    """The folder of packages that holds the file, and the top module or metadata that it is of."""
    for name in PACKAGE_FOLDERS:
        before, found, rest = file.rpartition(name + os.sep)
        if found and rest:
            top, in_folder, _ = rest.partition(os.sep)
            return before + name, top if in_folder else top.partition(".")[0]
    return None


def file_of_url(url: str) -> str:
    """For a `file:` URL, which SQLite also takes with a relative path."""
    path = url.removeprefix("file:").partition("?")[0].partition("#")[0]
    if path.startswith("//"):
        path = "/" + path[2:].partition("/")[2]
    if "%" in path:
        from bulldogger.host.isolation import our_imports

        with our_imports:  # Too much to import in every child.
            from urllib.parse import unquote
        path = unquote(path)
    return path[1:] if os.name == "nt" and path[2:3] == ":" else path
