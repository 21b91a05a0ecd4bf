import os
import re
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings
from known_misses import KNOWN_MISSES

# The same examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

NEEDS = {"ros": "rclpy", "training/trainer": "torch"}  # `make test` and `make test-training` install them.
collect_ignore = [folder for folder, library in NEEDS.items() if not find_spec(library)]


def pytest_report_header():
    return [f"test/{folder} is left out: there is no {NEEDS[folder]} here" for folder in collect_ignore]


def pytest_collection_modifyitems(items):
    for item in items:
        if item.name in KNOWN_MISSES:  # Not strict: some lie so near their limits that other CPUs pass them.
            item.add_marker(pytest.mark.xfail(reason=KNOWN_MISSES[item.name], strict=False))


# rosdep has no keys for these, so a ROS workspace may lack them. Anywhere else, their absence is an error.
PIP_ONLY = re.compile(
    r"No module named '(av|backports|dask|distributed|matplotlib|mcap|mcap_ros2|networkx|rich|rosbags)[.']"
)


def skip_if_only_pip_has_it(report):
    missing = PIP_ONLY.search(report.longreprtext) if report.failed and "ROS_DISTRO" in os.environ else None
    if missing:
        report.outcome = "skipped"
        report.longrepr = (report.nodeid, 0, f"needs {missing[1]}, which only the command line uses")


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    skip_if_only_pip_has_it((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    skip_if_only_pip_has_it((yield).get_result())
