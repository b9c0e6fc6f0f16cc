"""The `jupyseg` command.

A subcommand is a module listed in `COMMANDS`. Its docstring is its help, `add_arguments(parser)` declares its
options, and `run(arguments)` returns the exit status. It imports the engine in `run`, so that help is quick.
"""

import argparse
import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

COMMANDS = ("segment", "predict", "export", "lab", "benchmark")

# Faults of the input or the machine, whose messages are written for the user. Anything else is a bug.
_USER_ERRORS = (ValueError, TypeError, OSError, ImportError, MemoryError, RuntimeError)


def main(argv: Sequence[str] | None = None) -> int:
    # As it exits, Python would search all of Numba's objects for cycles, which takes as long as ten photos.
    atexit.register(gc.freeze)
    parser = argparse.ArgumentParser(prog="jupyseg", description="Segment images from a few painted strokes.")
    parser.add_argument("--version", action="version", version=f"jupyseg {version('jupyseg')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f".{name}", __name__)
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    # Only a command that declares `passed_on` takes options that it does not know.
    arguments, unknown = parser.parse_known_args(argv)
    if unknown and "passed_on" not in arguments:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    arguments.passed_on = unknown
    try:
        return arguments.run(arguments)
    except _USER_ERRORS as error:
        print(f"jupyseg: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
