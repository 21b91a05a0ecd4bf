"""How near to the truth a flight's telemetry puts objects on the map: `python -m benchmarks.flights`.

Each simulated flight is filmed once, and then placed by many logs with errors of their own. The error is
from the true place, shifted by the GPS's drift at that moment, which nothing on board could know.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from moving_bg_ros import Detector
from moving_bg_ros.io.recordings.recording import Offset, RecordedFrame
from moving_bg_ros.io.recordings.selection import Selection
from moving_bg_ros.io.telemetry.dji import read_subtitle_file
from moving_bg_ros.io.telemetry.finding import TelemetryRecording
from moving_bg_ros.io.telemetry.flight import Flight
from training.simulator.filming import Shoot, film
from training.simulator.flights import COURSES, flown, village
from training.simulator.telemetry import HOME, Logger

SIZE, FPS, SECONDS = (640, 360), 10, 20
LOGGERS = {
    "angles and focal length": Logger(),
    "angles alone": Logger(focal_error=None),
    "focal length alone": Logger(angles=False),
    "neither": Logger(angles=False, focal_error=None),
    "focal length, altitude above the sea": Logger(angles=False, take_off_m=None),
    "focal length, take-off 20 m above the ground": Logger(angles=False, take_off_m=20),
    "neither; 1 Hz, rounded to 11 m": Logger(1, 4, angles=False, focal_error=None),
    "angles, compass off by 20 degrees": Logger(compass_error_deg=20),
    "angles, gimbal off by 2 degrees": Logger(gimbal_error_deg=2),
}


class Trial:
    """One log of a flight. It has a tracker in metres of its own, and shares the detector's work in pixels."""

    def __init__(self, camera, clip, logger):
        text, self._drifts = logger.subtitles(camera, SECONDS)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "flight.srt")).write_text(text)
            table = read_subtitle_file(path)
        frames = (RecordedFrame(f.image, f.stamp, 0, offset=Offset(n, f.stamp)) for n, f in enumerate(clip, 1))
        video = SimpleNamespace(frames=lambda: frames, expected_frames=None, topic=None, warnings=[])
        self._frames = TelemetryRecording(video, table, Selection()).frames()
        self._flight, self._twin = Flight(Selection()), Detector()
        self.rows = []  # for each detection of a mover: metres off beyond the GPS's own, and squared deviations; or NaN

    def add(self, detector, frame, result):
        self._twin._world.placer.time_s = detector._world.placer.time_s
        result, whereabouts = self._flight.place(self._twin, next(self._frames), result)
        drift = [np.interp(frame.stamp, self._drifts[:, 0], each) for each in self._drifts[:, 1:].T]
        for found in result.detections:
            inside = frame.is_mover & (np.abs(frame.middles - found.centre) < np.divide(found.xywh[2:], 2)).all(axis=1)
            if inside.sum() == 1:
                off = HOME.points(whereabouts.earth.degrees([found.position]))[0] - frame.places[inside][0, :2]
                covariance = np.array(found.covariance)[:2, :2] if found.is_placed else np.eye(2)
                self.rows.append((np.linalg.norm(off - drift), off @ np.linalg.solve(covariance, off)))


def errors(camera, clip, loggers):
    """Each log's rows."""
    detector, trials = Detector(), [Trial(camera, clip, each) for each in loggers]
    for frame in clip:
        result = detector.process(frame.image, frame.stamp)
        for trial in trials:
            trial.add(detector, frame, result)
    return [np.reshape(each.rows, (-1, 2)) for each in trials]


def row(name, rows):
    metres, deviations = rows[np.isfinite(rows[:, 0])].T
    median, worst = np.percentile(metres, (50, 95)) if len(metres) else (np.nan, np.nan)
    covered = np.sum(deviations < 5.99) / max(len(metres), 1)
    return f"| {name} | {len(metres) / len(rows):.0%} | {median:.1f} | {worst:.1f} | {covered:.0%} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=2, help="of each kind, for each flight")
    parser.add_argument("--each", action="store_true", help="also a row for each flight")
    arguments, rows = parser.parse_args(), {kind: {} for kind in LOGGERS}
    for number, (name, course) in enumerate(COURSES.items()):
        camera = flown(course, SIZE)
        clip = film(Shoot(village(), camera, weather="sunny"), SECONDS * FPS, FPS)
        seeds = range(100 * number, 100 * number + arguments.logs)
        found = iter(errors(camera, clip, [replace(each, seed=seed) for each in LOGGERS.values() for seed in seeds]))
        for kind in LOGGERS:
            rows[kind][name] = np.concatenate([next(found) for _ in seeds])
    print(
        "| the log has | placed | median error, m | 95th percentile | inside the 95% ellipse |\n" + "| --- " * 5 + "|"
    )
    for kind, flights in rows.items():
        print(row(kind, np.concatenate(list(flights.values()))))
        for name in flights if arguments.each else ():
            print(row(f"    {name}", flights[name]))


if __name__ == "__main__":
    main()
