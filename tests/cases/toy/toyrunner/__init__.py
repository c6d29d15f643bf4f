"""A test runner that bulldogger has never heard of: `python -m toyrunner [FILE::CHECK...]`"""

import glob
import importlib
import sys


def collect(wanted):
    checks = []
    for file in sorted(glob.glob("check_*.py")):
        module = importlib.import_module(file.removesuffix(".py"))
        names = [name for name in vars(module) if name.startswith("check_")]
        checks += [(f"{file}::{name}", getattr(module, name)) for name in names]
    by_id = dict(checks)
    return [(each, by_id[each]) for each in wanted] or checks


def run_one(check_id, function):
    """The exception with which it failed, if it did."""
    print("ran", check_id)
    try:
        function()
    except Exception as error:
        return error
    return None


def main():
    errors = [run_one(*check) for check in collect(sys.argv[1:])]
    return int(any(errors))
