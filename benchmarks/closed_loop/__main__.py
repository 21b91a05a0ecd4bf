"""A simulated robot meets walkers, and is driven through Nav2's collision monitor: `make closed-loop`."""

from __future__ import annotations

import argparse
import itertools
from contextlib import AbstractContextManager, nullcontext

import cv2
import numpy as np

from .driving import MARKED_UP_TO_M, MARKED_WITHIN_M, Monitor, Outcome, drive
from .scenes import WALKERS, cases

SAFE_M = 0.3


def installed_monitor() -> AbstractContextManager[Monitor | None]:
    try:
        from tools.nav2_harness import program

        program("nav2_collision_monitor", "collision_monitor")
    except (ImportError, LookupError):
        print("Skipping the collision monitor, as Nav2 is not installed: the robot never brakes, and only marks count.")
        return nullcontext()
    from .monitor import collision_monitor

    return collision_monitor()


def row(walker: str, conditions: str, outcomes: list[Outcome], braked: bool) -> str:
    marks = np.array([each for outcome in outcomes for each in outcome.marks]).reshape(-1, 2)
    cells = [walker, conditions, len(outcomes), *(f"{share:.1%}" for share in marks.sum(axis=0) / max(len(marks), 1))]
    if braked:
        gaps = [each.nearest_m for each in outcomes]
        cells += [sum(each.was_seen for each in outcomes), sum(gap < SAFE_M for gap in gaps), f"{min(gaps):.2f}"]
    return "| " + " | ".join(map(str, cells)) + " |"


def report(outcomes: list[Outcome], braked: bool) -> None:
    print(f"\nmarked: frames in which a walker in view within {MARKED_UP_TO_M:g} m has a point within ", end="")
    print(f"{MARKED_WITHIN_M:g} m. tightly: and none is nearer than that.\n")
    names = ["walker", "conditions", "runs", "marked", "tightly"]
    names += ["in view for 1 s", f"drove within {SAFE_M:g} m", "nearest, m"] * braked
    print("| " + " | ".join(names) + " |\n" + "| --- " * len(names) + "|")
    busy = [each for each in outcomes if each.case.walker]
    for walker, conditions in itertools.product((*WALKERS, "any"), sorted({each.case.conditions for each in busy})):
        chosen = [each for each in busy if walker in (each.case.walker, "any") and each.case.conditions == conditions]
        if chosen:
            print(row(walker, conditions, chosen, braked))
    for name, chosen in (("depth", [each for each in busy if each.case.has_depth]), ("any", busy)):
        if chosen:
            print(row("any", name, chosen, braked))
    if braked and (shares := [each.speed_share for each in outcomes if not each.case.walker]):
        print(f"\nIn {len(shares)} empty corridors: {np.mean(shares):.1%} of full speed, {min(shares):.1%} at worst.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.closed_loop", description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="with a walker; every five bring an empty corridor")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--trace", type=int, nargs="+", metavar="SEED", help="run only these, and print each frame")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    outcomes = []
    with installed_monitor() as monitor:
        for case in cases(arguments.runs, arguments.first_seed):
            if not arguments.trace or case.seed in arguments.trace:
                outcomes.append(outcome := drive(case, monitor, bool(arguments.trace)))
                told = f"nearest {outcome.nearest_m:.2f} m, speed {outcome.speed_share:.0%}, " * bool(monitor)
                marked = sum(is_marked for is_marked, _ in outcome.marks)
                print(f"{case}: {told}marked in {marked} of {len(outcome.marks)} frames", flush=True)
    report(outcomes, monitor is not None)


if __name__ == "__main__":
    main()
