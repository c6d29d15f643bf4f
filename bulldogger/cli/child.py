"""The `-- CMD` that several commands take."""

import argparse


def takes_command(parser: argparse.ArgumentParser, usage: str) -> None:
    """Whatever follows `--` is then kept from the parser, and found in `args.child`."""
    parser.usage = f"%(prog)s {usage} -- CMD...".replace("  ", " ")
    parser.set_defaults(takes_command=True)
