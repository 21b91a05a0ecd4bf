"""How a command ends."""

from __future__ import annotations

import sys
from enum import IntEnum


class ExitCode(IntEnum):
    DONE = 0
    FAILED = 1  # an input could not be used, or results are incomplete
    USAGE = 2  # the command itself is wrong, as for argparse
    INTERRUPTED = 130


class UsageError(Exception):
    """The command cannot be carried out as it was given. The message says what to change."""


def print_problem(problem: object, kind: str = "error") -> None:
    print(f"moving-bg: {kind}: {problem}", file=sys.stderr)
