"""`moving-bg compile`"""

from __future__ import annotations

from argparse import Namespace
from dataclasses import asdict

import llvmlite.binding
import numba

from ..core.compiled.cache import cache_folder, has_room
from ..core.settings import PRESETS, SPECS
from ..detector import Detector
from .chosen_settings import chosen_settings
from .exits import ExitCode, print_problem


def run(arguments: Namespace) -> ExitCode:
    folder = cache_folder()
    if not has_room(folder):
        print_problem("there is no room or no permission to write the kernel cache; set NUMBA_CACHE_DIR")
        return ExitCode.FAILED
    if arguments.settings or any(getattr(arguments, name) is not None for name in SPECS):
        detectors = [Detector(**asdict(chosen_settings(arguments)))]
    else:
        detectors = [Detector(preset) for preset in PRESETS]
    for detector in detectors:
        print(f"compiling {detector.settings.preset}", flush=True)
        detector.compile()
    processor = numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()
    print(f"The kernels for the processor {processor!r} are in {folder}")
    return ExitCode.DONE
