"""`moving-bg compile`"""

from __future__ import annotations

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from numba.core.registry import cpu_target

from ..core.compiled import kernel
from ..detector import Detector
from ..settings import PRESETS, SPECS
from .chosen_settings import chosen_settings
from .exits import ExitCode, print_problem


def run(arguments: Namespace) -> ExitCode:
    folder = _cache_folder()
    if folder is None:
        print_problem("there is no room or no permission to write the kernel cache; set NUMBA_CACHE_DIR")
        return ExitCode.FAILED
    if arguments.settings or any(getattr(arguments, name) is not None for name in SPECS):
        detectors = [Detector(**asdict(chosen_settings(arguments)))]
    else:
        detectors = [Detector(preset) for preset in PRESETS]
    for detector in detectors:
        print(f"compiling {detector.settings.preset}", flush=True)
        detector.compile()
    _, processor, _ = cpu_target.target_context.codegen().magic_tuple()
    print(f"The kernels for the processor {processor!r} are in {folder}")
    return ExitCode.DONE


def _cache_folder() -> str | None:
    """Where a kernel would be saved now. Failing the user's cache, each is saved beside its own source file."""
    probe: Any = kernel(lambda: None)
    folder = probe.stats.cache_path
    package = Path(__file__).parents[1]
    return f"the __pycache__ folders of {package}" if folder and Path(folder).is_relative_to(package) else folder
