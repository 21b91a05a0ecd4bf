import os
import shutil
import subprocess
import sys
from pathlib import Path

from numba.core.dispatcher import Dispatcher

import moving_bg_ros

USE = """
from product.compiled import kernel
from product.compiled.helper import number

@kernel
def answer():
    return number()

print(answer(), sum(answer.stats.cache_hits.values()))
"""
HELPER = "from . import inline\n@inline\ndef number():\n    return {}\n"


def test_kernels_are_cached_outside_the_install_and_an_edited_helper_is_never_stale(tmp_path):
    install, package = tmp_path / "install", Path(moving_bg_ros.__file__).parent
    shutil.copytree(
        package / "core/compiled", install / "product/compiled", ignore=shutil.ignore_patterns("__pycache__")
    )
    (install / "use.py").write_text(USE)
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}

    def answer_and_cache_hits(number):
        (install / "product/compiled/helper.py").write_text(HELPER.format(number))
        return subprocess.check_output([sys.executable, "-B", install / "use.py"], env=environment, text=True).split()

    assert [answer_and_cache_hits(number) for number in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
    assert not list(install.rglob("*.nbi"))


def test_compiled_code_calls_no_kernel():
    def is_kernel(thing):
        return isinstance(thing, Dispatcher) and not thing.targetoptions.get("forceinline")

    modules = [module for name, module in sys.modules.items() if name.startswith("moving_bg_ros")]
    functions = [each.py_func for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)]
    assert len(functions) > 50
    calls = {
        (each.__name__, name)
        for each in functions
        for name in each.__code__.co_names
        if is_kernel(each.__globals__.get(name))
    }
    assert not calls
