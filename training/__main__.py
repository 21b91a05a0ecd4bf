"""Trains the judge and then the close look, from random weights, and puts the weights into the package."""

import argparse
import shutil

from moving_bg_ros import Detector
from moving_bg_ros.core.close.layers import WEIGHTS_FILE as CLOSE_FILE
from moving_bg_ros.core.judge.layers import WEIGHTS_FILE as JUDGE_FILE
from moving_bg_ros.core.network.layers import load_weights

from .courses import CLOSE_PLAN, JUDGE_PLAN, close_course, judge_course
from .files import FOLDER, FOOTAGE
from .rounds import train
from .workers import new_workers

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep-judge", action="store_true", help="train only the close look, on the package's judge")
    keeps_judge = parser.parse_args().keep_judge
    Detector().compile()  # once, and not in each worker
    with new_workers() as workers:
        if not keeps_judge:
            shutil.copyfile(train(judge_course(FOOTAGE), JUDGE_PLAN, FOLDER / "judge", workers), JUDGE_FILE)
        course = close_course(FOOTAGE, load_weights(JUDGE_FILE))
        shutil.copyfile(train(course, CLOSE_PLAN, FOLDER / "close", workers), CLOSE_FILE)
    print(f"Wrote the weights into the package. Remove {FOLDER} to free its space, or to train from the start.")
