import importlib

import pytest

from moving_bg_ros import Detector
from moving_bg_ros.core.compiled.signatures import declared_kernels
from moving_bg_ros.first_start import LAST_STAGES_FIRST


@pytest.mark.parametrize("name", LAST_STAGES_FIRST)
def test_helpers_compile_what_the_detector_calls(name):
    Detector().compile()
    kernels = list(declared_kernels(importlib.import_module(f"moving_bg_ros.{name}")))
    called = [(kernel, signature) for kernel, signature in kernels if kernel.signatures]
    assert called and [kernel for kernel, signature in called if signature not in kernel.signatures] == []
