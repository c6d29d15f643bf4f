"""The store's tables, and the way from each version of them to the next."""

from bulldogger.impact.select.configuration import RunnerConfig

VERSION = 2
RULES = 2  # Raise it when recording learns to see more. Every test then runs once.

# `fillers` holds a file's state writers, and `unrun` the tests that no run has found yet.
_VERSION_1 = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value BLOB);
CREATE TABLE nodes (id INTEGER PRIMARY KEY, kind TEXT, path TEXT, name TEXT,
    UNIQUE (path, kind, name));
CREATE TABLE inputs (node INTEGER PRIMARY KEY, state TEXT, stamp TEXT);
CREATE TABLE sources (path TEXT PRIMARY KEY, digest TEXT, stamp TEXT, late INTEGER, fillers BLOB);
CREATE TABLE outlines (path TEXT PRIMARY KEY, names TEXT, outline BLOB);
CREATE TABLE tests (key TEXT PRIMARY KEY, id TEXT, runner TEXT, file TEXT, name TEXT,
    outcome TEXT, duration REAL, ran_at REAL, passed_at REAL, flaky INTEGER, stale INTEGER);
CREATE TABLE needs (key TEXT PRIMARY KEY, nodes BLOB, learned BLOB);
CREATE TABLE serves (node INTEGER PRIMARY KEY, nodes BLOB);
CREATE TABLE chains (id INTEGER PRIMARY KEY, steps BLOB UNIQUE);
CREATE TABLE changes (kind TEXT, path TEXT, name TEXT, how TEXT, at REAL,
    PRIMARY KEY (kind, path, name));
CREATE TABLE unrun (path TEXT, name TEXT, PRIMARY KEY (path, name));
INSERT INTO meta VALUES ('runner_config', '[[], []]')
"""
# The ledger begins with each test's last attempt, as worker 0. A flaky test gets one before it,
# with the other outcome, to stand for the attempts that showed it to be so.
_VERSION_2 = """
CREATE TABLE {schema}.attempts (run REAL, key TEXT, worker INTEGER, position INTEGER,
    outcome TEXT, duration REAL, code_state REAL);
INSERT INTO attempts SELECT ran_at, key, 0, 0,
    CASE outcome WHEN 'failed' THEN 'passed' ELSE 'failed' END, 0, ran_at FROM tests WHERE flaky;
INSERT INTO attempts SELECT ran_at, key, 0, 0, outcome, duration, ran_at FROM tests
    WHERE outcome != 'new'
"""
# A store that began at version 1 does not say which configuration its digests cover.
CONFIG_OF_VERSION_1 = RunnerConfig(
    [
        *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "unittest.cfg", "nose2.cfg"),
        *(".noserc", "nose.cfg", ".stestr.conf", "behave.ini", ".behaverc"),
    ],
    ["behave", "nose", "pytest", "stestr", "unittest"],
)


def upgrade(version: int, *, is_writing: bool) -> list[str]:
    """The statements for a store of that version. A reader's leave the file as it is."""
    scripts = [_VERSION_1, _VERSION_2.format(schema="main" if is_writing else "temp")][version:]
    if scripts and is_writing:
        scripts.append(f"PRAGMA user_version = {VERSION}")
    return [statement for script in scripts for statement in script.split(";")]
