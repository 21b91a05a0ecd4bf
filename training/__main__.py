"""`make train`"""

import shutil
from pathlib import Path

from moving_bg_ros.core.judge.network import WEIGHTS_FILE

from .rounds import Plan, train

if __name__ == "__main__":
    folder = Path("out/training")
    shutil.copyfile(train(Plan(), folder), WEIGHTS_FILE)
    print(f"Wrote {WEIGHTS_FILE}. Remove {folder} to free its space, or to train from the start.")
