"""Redraws the pictures in docs/pictures, from the synthetic scenes: `make pictures`."""

from pathlib import Path

import cv2
import numpy as np
from moving_bg_ros.core.objects.belief import BELIEF
from moving_bg_ros.evaluation.synthetic import scene

from moving_bg_ros import Detector
from moving_bg_ros.core.background.model import CHANGED
from moving_bg_ros.core.camera.corners import find_corners
from moving_bg_ros.core.compiled.planes import picture
from moving_bg_ros.core.flow import cells
from moving_bg_ros.core.flow import matching as flow
from moving_bg_ros.io.drawing import Overlay

FOLDER = Path(__file__).parents[1] / "docs/pictures"
SIZE = (480, 360)


def watch(name, frames, size=(640, 480)):
    detector, overlay = Detector(), Overlay()
    for frame in scene(name, frames, size):
        result = detector.process(frame.image, frame.stamp)
        drawn = overlay.draw(frame.image, result)
    return detector, frame.image, result, drawn


def for_and_against(values):
    """Red for a mover, blue against, white for no telling."""
    values = values.clip(-1, 1)
    return np.uint8(255 * np.dstack([1 - values.clip(0), 1 - abs(values), 1 + values.clip(max=0)]))


def as_colours(x, y):
    """Hue is direction, and saturation is length."""
    length, angle = cv2.cartToPolar(x, y, angleInDegrees=True)
    return cv2.cvtColor(np.uint8(np.dstack([angle / 2, 255 * length.clip(max=1), 255 + 0 * x])), cv2.COLOR_HSV2BGR)


def with_corners(image, frame):
    marked = image.copy()
    for corner in find_corners(frame, "shi_tomasi") * (len(image) / frame.shape[0]):
        cv2.circle(marked, corner.round().astype(int).tolist(), 3, (0, 255, 255), -1, cv2.LINE_AA)
    return marked


def save(name, *images, size=SIZE):
    fitted = [cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in images]
    strip = np.hstack([np.pad(each, ((0, 0), (0, 6), (0, 0)), constant_values=128) for each in fitted])[:, :-6]
    cv2.imwrite(str(FOLDER / f"{name}.jpg"), strip, [cv2.IMWRITE_JPEG_QUALITY, 85])


def main():
    FOLDER.mkdir(exist_ok=True)
    _, _, result, drawn = watch("parallax", 50, (960, 540))
    save("fly_over", drawn, cv2.cvtColor(result.mask, cv2.COLOR_GRAY2BGR), size=(720, 405))

    detector, image, _, drawn = watch("parallax", 50)
    pipeline, frame = detector._pipeline, detector._feed.frame
    field, verdict = (
        picture(each, *pipeline.check.flow.shape) for each in (pipeline.check.flow.field, pipeline.check.cells)
    )
    save("camera", with_corners(image, frame))
    moving = for_and_against(verdict[cells.MOVING] - verdict[cells.STILL])
    save("motion", as_colours(field[flow.RESIDUAL_X], field[flow.RESIDUAL_Y]), moving)
    save(
        "background", detector.background(), for_and_against(picture(pipeline.model.difference, *frame.shape)[CHANGED])
    )
    save("objects", for_and_against(picture(pipeline.finder.belief.planes, *frame.shape)[BELIEF]), drawn)
    save("street", watch("street", 40)[3])


if __name__ == "__main__":
    main()
