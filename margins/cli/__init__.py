"""The `margins` command."""

import argparse
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from functools import cache, partial
from importlib.metadata import version

from margins.cli import compare, figures, fit, playground, predict, reproduce, tune, tutorials
from margins.cli.advice import mended_command, with_flags
from margins.errors import SolveError


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 0, 1 for a mismatch, or 2 for input that has no answer."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")  # a Windows pipe cannot otherwise take β or ε
    parser = argparse.ArgumentParser(prog="margins", description="Support vector machines as convex models.")
    parser.add_argument("--version", action="version", version=f"margins {version('margins-svm')}")
    commands = parser.add_subparsers(dest="command", required=True)
    for module in (compare, tune, fit, predict, reproduce, figures, playground, tutorials):
        summary = str(module.__doc__).splitlines()[0]
        command = commands.add_parser(module.__name__.rpartition(".")[2], help=summary, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    # argparse would take the -1=5 of --class-weight for a flag, but not with a space before it.
    words = [re.sub(r"^(?=-[\d.]+=)", " ", word) for word in (sys.argv[1:] if argv is None else argv)]
    arguments = parser.parse_args(words)
    try:
        with warnings.catch_warnings():
            once = cache(partial(print, file=sys.stderr))  # a report fits the same model several times
            warnings.showwarning = lambda message, *_, **__: once(f"warning: {with_flags(message)}")
            return int(arguments.run(arguments))
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, OSError, SolveError) as error:
        reason = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        print(f"margins {arguments.command}: {with_flags(reason)}{mended_command(error, words)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
