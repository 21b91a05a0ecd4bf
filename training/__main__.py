"""Trains the judge and then the close look, and puts the weights into the package."""

import argparse
import shutil

from moving_bg_ros import Detector
from moving_bg_ros.core.close.layers import WEIGHTS_FILE as CLOSE_FILE
from moving_bg_ros.core.judge.layers import WEIGHTS_FILE as JUDGE_FILE
from moving_bg_ros.core.network.layers import load_weights

from .courses import CLOSE_FINE_TUNING, CLOSE_PLAN, JUDGE_FINE_TUNING, JUDGE_PLAN, close_course, judge_course
from .files import FOLDER, FOOTAGE
from .rounds import train
from .workers import new_workers

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep-judge", action="store_true", help="train only the close look, on the package's judge")
    parser.add_argument(
        "--fine-tune", action="store_true", help="a short run from the package's weights, not random ones"
    )
    arguments = parser.parse_args()
    judge, close_look = map(load_weights, (JUDGE_FILE, CLOSE_FILE)) if arguments.fine_tune else (None, None)
    judge_plan, close_plan = (JUDGE_FINE_TUNING, CLOSE_FINE_TUNING) if arguments.fine_tune else (JUDGE_PLAN, CLOSE_PLAN)
    Detector().compile()  # once, and not in each worker
    with new_workers() as workers:
        judge_file = JUDGE_FILE
        if not arguments.keep_judge:
            judge_file = train(judge_course(FOOTAGE, judge), judge_plan, FOLDER / "judge", workers)
        course = close_course(FOOTAGE, load_weights(judge_file), close_look)
        shutil.copyfile(train(course, close_plan, FOLDER / "close", workers), CLOSE_FILE)
    # Only now, so that a run that resumes starts from the same weights.
    JUDGE_FILE.write_bytes(judge_file.read_bytes())
    print(f"Wrote the weights into the package. Remove {FOLDER} to free its space, or to train from the start.")
