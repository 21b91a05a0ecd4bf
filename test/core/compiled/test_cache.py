import importlib
import itertools
import os
import resource
import subprocess
import sys

import numba
import pytest
from numba.core.dispatcher import Dispatcher

HELPER = """
from collections import namedtuple

import numpy as np

from moving_bg_ros.core.compiled import inline

LAYERS = namedtuple("Layers", "first second")(0, 1)
TABLE = np.array([10, 20])
OFFSET = 0

@inline
def number():
    return LAYERS.second + TABLE[0]
"""
USE = """
import helper
from helper import number

from moving_bg_ros.core.compiled import kernel

@kernel
def answer():
    return number() + helper.OFFSET

@kernel
def other():
    return number()
"""


@pytest.fixture
def install(tmp_path):
    (tmp_path / "install").mkdir()
    (tmp_path / "install/helper.py").write_text(HELPER)
    (tmp_path / "install/use.py").write_text(USE)
    return tmp_path / "install"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def start(install, cache, monkeypatch):
    """Imports the two modules anew, as another process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(cache))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(install)

    def forget():
        for name in ("use", "helper"):
            sys.modules.pop(name, None)

    yield lambda: forget() or importlib.import_module("use")
    forget()


def answer_and_hits(use):
    return use.answer(), sum(use.answer.stats.cache_hits.values())


def in_a_process(install, cache, **options):
    code = "import use; print(use.answer(), sum(use.answer.stats.cache_hits.values()))"
    environment = os.environ | {"XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
    said = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=install, env=environment, **options)
    return tuple(map(int, said.split()))


def test_the_cache_lies_outside_the_install_and_serves_a_moved_one_but_never_an_edited_helper(install, cache):
    assert in_a_process(install, cache) == (11, 0)
    moved = install.rename(install.with_name("moved"))
    os.utime(moved / "use.py", (0, 0))
    assert in_a_process(moved, cache) == (11, 1)
    (moved / "helper.py").write_text(HELPER.replace("+ TABLE", "- TABLE"))
    assert in_a_process(moved, cache) == (-9, 0)
    assert not list(moved.rglob("*.nbi"))


@pytest.mark.parametrize(
    ("change", "answer"),
    [
        (lambda helper: setattr(helper, "LAYERS", helper.LAYERS._replace(second=2)), 12),
        (lambda helper: helper.TABLE.fill(30), 31),
        (lambda helper: setattr(helper, "OFFSET", 5), 16),
    ],
)
def test_a_constant_changed_at_run_time_counts_in_that_process_only(start, change, answer):
    for hits in (0, 1):
        change((use := start()).helper)
        assert answer_and_hits(use) == (answer, hits)
        assert answer_and_hits(start()) == (11, hits)


def test_a_helper_that_was_compiled_with_a_constant_since_put_back_is_not_saved(start):
    (use := start()).helper.TABLE[0] = 30
    assert use.other() == 31
    use.helper.TABLE[0] = 10
    use.answer()
    assert answer_and_hits(start()) == (11, 0)


def test_a_broken_file_costs_one_compile(start, cache):
    start().answer()
    harms = [lambda data: b"", lambda data: data[:-9], lambda data: data[:-90] + bytes(50) + data[-40:]]
    for harm, path in itertools.product(harms, list(cache.rglob("*.nb?"))):
        path.write_bytes(harm(path.read_bytes()))
        assert [answer_and_hits(start()) for _ in range(2)] == [(11, 0), (11, 1)]


def test_so_does_a_disk_that_takes_no_more(install, cache):
    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert in_a_process(install, cache, preexec_fn=full) == (11, 0)
    assert in_a_process(install, cache) == (11, 0)


def test_a_filled_cache_is_used_where_nothing_can_be_written(install, cache):
    def read_only():  # for root too, whom permissions do not stop
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    in_a_process(install, cache)
    (cache / "moving_bg_ros").chmod(0o555)
    assert in_a_process(install, cache, preexec_fn=read_only) == (11, 1)


def test_compiled_code_calls_no_kernel():
    def is_kernel(thing):
        return isinstance(thing, Dispatcher) and not thing.targetoptions.get("forceinline")

    importlib.import_module("moving_bg_ros")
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
