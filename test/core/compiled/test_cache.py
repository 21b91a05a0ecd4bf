import importlib
import itertools
import os
import resource
import subprocess
import sys

import numba
import pytest

from moving_bg_ros.core.compiled.cache import cache_folder

HELPER = """
from moving_bg_ros.core.compiled import inline

from .constants import TEN

@inline
def number():
    return 1 + TEN
"""
USE = """
from moving_bg_ros.core.compiled import kernel

from . import (
    helper,
)

@kernel
def answer():
    return helper.number()
"""


@pytest.fixture
def install(tmp_path):
    (tmp_path / "install").mkdir()
    for name, text in {"__init__": "", "constants": "TEN = 10", "helper": HELPER, "use": USE}.items():
        (tmp_path / f"install/{name}.py").write_text(text)
    return tmp_path / "install"


@pytest.fixture
def start(install, monkeypatch):
    """Imports the kernel anew, as another process would. Gives its answer, and whether that came from the cache."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(install.with_name("cache")))
    monkeypatch.syspath_prepend(install.parent)

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == "install"]:
            del sys.modules[name]

    def started():
        forget()
        answer = importlib.import_module("install.use").answer
        return answer(), sum(answer.dispatcher.stats.cache_hits.values())

    yield started
    forget()


def in_a_process(install, **options):
    code = "from install.use import answer; print(answer(), sum(answer.dispatcher.stats.cache_hits.values()))"
    environment = os.environ | {"XDG_CACHE_HOME": str(install.with_name("cache")), "NUMBA_CACHE_DIR": ""}
    said = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=install.parent, env=environment, **options)
    return tuple(map(int, said.split()))


def test_the_cache_lies_outside_the_install_and_never_serves_what_has_been_edited_since(install):
    assert [in_a_process(install) for _ in range(2)] == [(11, 0), (11, 1)]
    (install / "constants.py").write_text("TEN = 20")
    assert in_a_process(install) == (21, 0)
    assert not list(install.rglob("*.nbi"))


def test_a_broken_file_costs_one_compile(start):
    start()
    harms = [lambda data: b"", lambda data: data[:-9], lambda data: data[:-20] + bytes(10) + data[-10:]]
    files = [path for path in cache_folder().rglob("*") if path.is_file()]
    assert len(files) == 3
    for harm, path in itertools.product(harms, files):
        path.write_bytes(harm(path.read_bytes()))
        assert [start() for _ in range(2)] == [(11, 0), (11, 1)]


def test_so_does_a_disk_that_takes_no_more(install):
    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert in_a_process(install, preexec_fn=full) == (11, 0)
    assert [in_a_process(install) for _ in range(2)] == [(11, 0), (11, 1)]


def test_and_a_cache_that_cannot_be_made(install):
    install.with_name("cache").touch()
    assert in_a_process(install) == (11, 0)


def test_a_filled_cache_is_used_where_nothing_can_be_written(install):
    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    in_a_process(install)
    assert in_a_process(install, preexec_fn=full) == (11, 1)


def test_a_read_only_cache_is_used_through_a_copy(start, monkeypatch):
    start()
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not stop root.
    assert start() == (11, 1)
    assert not sys.modules["install.use"].answer.dispatcher.stats.cache_path.startswith(str(cache_folder()))
