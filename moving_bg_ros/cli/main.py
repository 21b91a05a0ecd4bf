"""Runs a command, and turns what goes wrong into a message and an exit code."""

from __future__ import annotations

import importlib
import io
import sys
from collections.abc import Sequence

from ..core.settings import SettingError
from ..io.errors import InputError
from .arguments import build_parser
from .exits import ExitCode, UsageError, print_problem


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for file names that the terminal's encoding lacks
    try:
        # Only now, so that no command waits for another's libraries.
        return int(importlib.import_module(f".{arguments.command}", __package__).run(arguments))
    except (UsageError, SettingError) as error:
        print_problem(error)
        return ExitCode.USAGE
    except BrokenPipeError:  # as into `head`, which wants no message
        return ExitCode.FAILED
    except (InputError, OSError) as error:
        print_problem(error)
        return ExitCode.FAILED
    except ModuleNotFoundError as error:  # A ROS workspace has only what the node needs.
        print_problem(
            f"the command line needs {error.name}: install this package with pip, in an environment of its own"
        )
        return ExitCode.FAILED
    except KeyboardInterrupt:
        print_problem("interrupted")
        return ExitCode.INTERRUPTED
