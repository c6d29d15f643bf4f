"""`bulldogger merge`"""

import argparse

from bulldogger.base.terminal import count
from bulldogger.cli.reply import Reply
from bulldogger.commands.merge import merge_shards
from bulldogger.commands.workspace import open_workspace


def add_merge(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a shard's output folder")
    parser.epilog = "example:\n  bulldogger merge artifacts/shard-1 artifacts/shard-2"
    parser.set_defaults(handle=_merge)


def _merge(args: argparse.Namespace) -> Reply:
    merged = merge_shards(open_workspace(), args.folders)
    data = {"shards": merged.shards, "tests": merged.tests, "evidence_files": merged.evidence_files}
    line = (
        f"Merged {count(merged.shards, 'shard')}: {count(merged.tests, 'test')} on record, "
        f"{count(merged.evidence_files, 'evidence file')}."
    )
    hints = ["bulldogger show"] if merged.evidence_files else []
    return Reply("ok", data, lambda style: line, merged.warnings, hints)
