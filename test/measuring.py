"""Runs the measuring stages alone on simulated frames, and gives the simulator's truth in their terms."""

from typing import NamedTuple

import numpy as np

from moving_bg_ros import Settings
from moving_bg_ros.core.camera.egomotion import fit_egomotion
from moving_bg_ros.core.camera.lens import Lens
from moving_bg_ros.core.camera.registration import Registration
from moving_bg_ros.core.compiled import Workers
from moving_bg_ros.core.flow.stage import FlowStage
from moving_bg_ros.core.frame.frame import Frame

SIZE = WIDTH, HEIGHT = 320, 240
FOCAL = 0.9 * WIDTH  # the named scenes' camera, which is also the one assumed
MATRIX = np.array([(FOCAL, 0, (WIDTH - 1) / 2), (0, FOCAL, (HEIGHT - 1) / 2), (0, 0, 1)])


class Measured(NamedTuple):
    frame: Frame
    camera: object
    egomotion: object
    flow: object


def measured(frames):
    """For each frame after the first. The true movers stand in for the judge's."""
    nowhere, previous, egomotion = np.zeros((HEIGHT, WIDTH), np.uint8), Frame.of(frames[0].image), None
    registration, lens, stage = (
        Registration(Settings()),
        Lens(None, HEIGHT, WIDTH),
        FlowStage(previous, nowhere, Workers(1)),
    )
    for earlier, labelled in zip(frames, frames[1:], strict=False):
        frame = Frame.of(labelled.image)
        camera = registration.estimate(frame, previous, earlier.mask, nowhere)
        egomotion = fit_egomotion(camera, lens, egomotion, None)
        yield Measured(frame, camera, egomotion, stage.measure(frame, previous, camera, egomotion, earlier.mask))
        previous = frame


def true_shifts(frame, earlier):
    """Where each pixel was in the earlier frame, less where it is: 2 x height x width."""
    pixels = np.dstack([*np.indices((HEIGHT, WIDTH))[::-1], np.ones((HEIGHT, WIDTH))])
    points = (pixels @ np.linalg.inv(MATRIX).T * frame.depth[..., None]) @ frame.pose[:3, :3].T + frame.pose[:3, 3]
    points += (earlier.places - frame.places)[frame.fine_ids[::2, ::2]]
    seen = (points - earlier.pose[:3, 3]) @ earlier.pose[:3, :3] @ MATRIX.T
    return np.moveaxis(seen[..., :2] / seen[..., 2:] - pixels[..., :2], 2, 0)


def by_cell(planes):
    return planes.reshape(*planes.shape[:-2], HEIGHT // 4, 4, WIDTH // 4, 4).mean(axis=(-1, -3))
