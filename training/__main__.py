"""Trains the judge's network, and puts the weights into the package."""

import argparse
import shutil
from pathlib import Path

from moving_bg_ros.core.judge.network import WEIGHTS_FILE, load_weights

from .rounds import Plan, train
from .weights import START_FILE, random_weights

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--anew", action="store_true", help=f"start from random weights, not from {START_FILE.name}")
    folder, start = Path("out/training"), random_weights() if parser.parse_args().anew else load_weights(START_FILE)
    shutil.copyfile(train(Plan(), start, folder), WEIGHTS_FILE)
    print(f"Wrote {WEIGHTS_FILE}. Remove {folder} to free its space, or to train from the start.")
