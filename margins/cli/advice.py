"""The library's advice names arguments in Python. At the command line it must name flags."""

import os
import shlex
from collections.abc import Sequence
from subprocess import list2cmdline

from margins.inputs.formats import FileError

_AS_FLAGS = {
    'class_weight="balanced"': "--class-weight balanced",
    "sample_weight and class_weight": "--class-weight",
    "SupportVectorMachine(Polynomial(degree))": "--kernel polynomial",
    "read with decimal=',' (--decimal , in a command)": "add --decimal , and try again",
    "as a pandas categorical (--keep in a command)": "named after --keep",
    ", or use solver=None": "",
}
_FLAGS_OF_A_TASK = ("--model", "--budget", "--class-weight", "--multiclass")  # another task would refuse them


def with_flags(message: object) -> str:
    text = str(message)
    for argument, flag in _AS_FLAGS.items():
        text = text.replace(argument, flag)
    return text


def mended_command(error: Exception, words: Sequence[str]) -> str:
    """Lines to follow the error: the command of these words, with the flags that get past a file's problems."""
    if not (isinstance(error, FileError) and error.remedy):
        return ""
    if "task" in error.remedy and any(word.partition("=")[0] in _FLAGS_OF_A_TASK for word in words):
        return ""
    command = ["margins", *words]
    for name, value in error.remedy.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            command.append(f"--{flag}" if value else "--no-header")
        elif not isinstance(value, list):
            command += [f"--{flag}", str(value)]
        elif any(each.startswith("-") for each in value):  # argparse would take such a name for a flag
            command += [f"--{flag}={each}" for each in value]
        else:
            command += [f"--{flag}", *value]
    line = list2cmdline(command) if os.name == "nt" else shlex.join(command)
    return f"\nIf these choices are right for your data, this command reads the file as it is:\n  {line}"
