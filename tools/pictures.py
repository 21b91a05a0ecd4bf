"""Draws what the detector's stages make of a frame.

python -m tools.pictures                   redraws docs/pictures, from the simulator: `make pictures`
python -m tools.pictures VIDEO NUMBER      writes every cue of that frame, by name, to out/cues.png and out/windows.png
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from moving_bg_ros import Detector
from moving_bg_ros.core.camera.corners import find_corners
from moving_bg_ros.core.close.cues import CUE, LARGEST, OF_PIXELS
from moving_bg_ros.core.close.framing import window_round
from moving_bg_ros.core.close.layers import SIDE
from moving_bg_ros.core.network.layers import shipped_weights
from moving_bg_ros.detector import CLOSE_WEIGHTS, JUDGE_WEIGHTS
from moving_bg_ros.io.drawing import Overlay
from moving_bg_ros.io.recordings.video import read_video
from training.apprentice import Apprentice
from training.simulator.filming import film
from training.simulator.random_shoots import random_shoot
from training.simulator.scenes import scene

FOLDER = Path(__file__).parents[1] / "docs/pictures"
SIZE = (480, 360)


def watch(frames, number):
    """Up to the first key frame from that number on."""
    detector, overlay = Apprentice(shipped_weights(JUDGE_WEIGHTS), shipped_weights(CLOSE_WEIGHTS)), Overlay()
    for count, frame in enumerate(frames, 1):
        result = detector.process(frame.image, frame.stamp)
        drawn = overlay.draw(frame.image, result)
        if count >= number and detector.verdict:
            break
    return detector, frame.image, result, drawn


def planes_by_name(detector):
    shape = detector.verdict.movers.shape
    return detector.verdict.cues.by_name(*shape) | {"verdict": detector.verdict.confidence / 127.5 - 1}


def windows_by_name(detector, windows):
    """Each cue of the close look, with the windows side by side."""
    looker, planes = detector.looker, {name: [] for name in CUE._fields if not name.endswith(("_right", "_lower"))}
    for window in windows:
        looker.scene.cut(window, looker.cues)
        for name, plane in planes.items():
            cues = looker.cues[..., getattr(CUE, name) + np.arange(4) * (name in OF_PIXELS)] / LARGEST
            plane.append(cues.reshape(SIDE // 2, SIDE // 2, 2, 2).swapaxes(1, 2).reshape(SIDE, SIDE))
    return {name: np.hstack(plane) for name, plane in planes.items()}


def red_and_blue(values):
    """Red for 1, white for 0, and blue for -1."""
    values = values.clip(-1, 1)
    return np.uint8(255 * np.dstack([1 - values.clip(0), 1 - abs(values), 1 + values.clip(max=0)]))


def with_corners(image, frame):
    marked = image.copy()
    for corner in find_corners(frame, "shi_tomasi") * (len(image) / frame.shape[0]):
        cv2.circle(marked, corner.round().astype(int).tolist(), 3, (0, 255, 255), -1, cv2.LINE_AA)
    return marked


def sheet(images, size, across):
    fitted = [cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in images]
    fitted += [np.zeros_like(fitted[0])] * (-len(fitted) % across)
    framed = [np.pad(each, ((0, 4), (0, 4), (0, 0)), constant_values=128) for each in fitted]
    return np.vstack([np.hstack(framed[start : start + across]) for start in range(0, len(framed), across)])[:-4, :-4]


def named_sheet(planes, size, across):
    fitted = {name: cv2.resize(red_and_blue(each), size) for name, each in planes.items()}
    return sheet(
        [cv2.putText(each, name, (4, 16), 0, 0.5, (0, 0, 0), 1) for name, each in fitted.items()], size, across
    )


def save(name, image):
    cv2.imwrite(str(FOLDER / f"{name}.jpg"), image, [cv2.IMWRITE_JPEG_QUALITY, 85])


def animate(frames):
    detector, overlay, pictures = Detector(), Overlay(), []
    for frame in frames:
        drawn = overlay.draw(frame.image, detector.process(frame.image, frame.stamp))
        pictures.append(Image.fromarray(cv2.cvtColor(drawn, cv2.COLOR_BGR2RGB)))
    pictures[5].save(
        FOLDER / "fly_over.webp", save_all=True, append_images=pictures[6:], duration=67, loop=0, quality=55
    )


def redraw_the_docs():
    detector, image, result, drawn = watch(scene("parallax", 33), 30)
    planes = planes_by_name(detector)
    save("camera", sheet([with_corners(image, detector._feed.frame)], SIZE, 1))
    save("background", sheet([detector.background(), red_and_blue(planes["changed"])], SIZE, 2))
    shown = "own_x", "own_speed_lately", "off_line_speed_lately", "moved", "recoloured", "likeness"
    save("cues", named_sheet({name: planes[name] for name in shown}, (320, 240), 3))
    save("objects", sheet([red_and_blue(planes["verdict"]), drawn], SIZE, 2))
    left, top, width, height = max(result.detections, key=lambda each: each.score).xywh
    close = windows_by_name(detector, [window_round((left, top, left + width, top + height))])
    save("window", named_sheet({name: close[name] for name in OF_PIXELS}, (192, 192), 5))
    animate(scene("parallax", 45, fps=15))
    worlds = (film(random_shoot(seed, (240, 144), 0.5), 1, 30)[0].image for seed in range(20))
    save("worlds", sheet([each if each.ndim == 3 else cv2.merge([each] * 3) for each in worlds], (240, 144), 5))


def draw_every_cue(video, number):
    detector, image, result, _ = watch(read_video(Path(video)), int(number))
    if detector.verdict is None:
        sys.exit(f"frame {number} has no cues: {result.reason}")
    Path("out").mkdir(exist_ok=True)
    cv2.imwrite("out/cues.png", named_sheet(planes_by_name(detector), (320, 320 * len(image) // image.shape[1]), 6))
    if windows := [look.window for look in detector.looker.looks[:5]]:
        cv2.imwrite("out/windows.png", named_sheet(windows_by_name(detector, windows), (96 * len(windows), 96), 4))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        draw_every_cue(*sys.argv[1:])
    elif len(sys.argv) == 1:
        redraw_the_docs()
    else:
        sys.exit(__doc__)
