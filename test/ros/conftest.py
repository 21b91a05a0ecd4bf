import itertools
import os
from contextlib import ExitStack

import pytest
from rig import Rig

from tools.ros_harness import private_graph

_numbers = itertools.count()


@pytest.fixture(scope="session")
def graph():
    with private_graph():
        yield


def _rigs():
    with ExitStack() as stack:
        yield lambda *arguments, **named: stack.enter_context(
            Rig(f"/rig{os.getpid()}_{next(_numbers)}", *arguments, **named)
        )


@pytest.fixture
def start(graph):
    """Starts nodes, each in a namespace of its own, that end with the test."""
    yield from _rigs()


@pytest.fixture(scope="session")
def shared_rig(graph):
    for start in _rigs():
        yield start().connect()


@pytest.fixture
def rig(shared_rig):
    """A running node with default settings, just reset. A test that changes more must start its own."""
    shared_rig.reset()
    return shared_rig
