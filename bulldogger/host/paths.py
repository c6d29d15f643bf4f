"""What kind of file a path names, by the path alone. `Project.owns` also looks at the disk."""

import os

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
