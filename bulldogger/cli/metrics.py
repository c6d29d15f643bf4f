"""`bulldogger metrics`"""

import argparse

from bulldogger.cli.reply import Reply
from bulldogger.commands.workspace import open_workspace
from bulldogger.impact.store.metrics import metrics_of
from bulldogger.report.selection import metrics_text, prometheus_text


def add_metrics(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", type=str.lower, choices=("text", "json", "prometheus"))
    parser.epilog = "examples:\n  bulldogger metrics\n  bulldogger metrics --format prometheus"
    parser.set_defaults(handle=_metrics)


def _metrics(args: argparse.Namespace) -> Reply:
    args.json |= args.format == "json"
    metrics = metrics_of(open_workspace().output)
    layout = prometheus_text if args.format == "prometheus" else metrics_text
    return Reply("stats", metrics, lambda style: layout(metrics))
