"""What optics, a sensor and a codec do to a perfect picture."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from moving_bg_ros.core.arrays import Floats, Image

from .camera import Size, wobble
from .chance import Chance
from .fixtures import KINDS, Fixture
from .snow import Snow


@dataclass
class Sensor:
    """By default a good one, with a little noise."""

    noise: float = 1.5  # grey levels
    blur_px: float = 0.0
    sharpening: float = 0.0
    exposure_s: float = 0.0
    gain: float = 1.0
    veil: float = 0.0  # grey levels of haze or flare
    gamma: float = 1.0
    saturation: float = 1.0
    vignette: float = 0.0
    bloom: float = 0.0
    hunting: float = 0.0  # the exposure's wandering
    jump: tuple[float, float] = (0.0, 1.0)  # a time, and the gain from then on
    bands: float = 0.0  # from flickering light
    grey: bool = False
    negative: bool = False  # Thermal cameras often show shadows and skies so.
    fixture: str = ""
    snow: bool = False
    vibration_px: float = 0.0  # which a rolling shutter turns into waves down the picture
    quantiser: int = 0  # H.264's; 0 for no compression

    @classmethod
    def random(cls, chance: Chance, night: bool) -> Sensor:
        poor, grey = chance.weighted(no=8, dim=1, hazy=1), chance.happens(0.14)
        return cls(
            noise=chance.scale(0.2, 6 if night or chance.happens(0.3) else 1.5),
            blur_px=chance.choice((0, 0, 0.45, 0.6, chance.uniform(0.6, 1.3))),
            sharpening=chance.choice((0, 0, chance.uniform(0.2, 0.9))),
            exposure_s=chance.scale(0.002, 0.03),
            gain=chance.uniform(0.75, 1.35) * (1 if poor == "no" else chance.uniform(0.2, 0.55)),
            veil=chance.uniform(50, 130) if poor == "hazy" else chance.uniform(-15, 20) * (poor == "no" and not night),
            gamma=chance.uniform(0.8, 1.35),
            saturation=chance.uniform(0.5, 1.3),
            vignette=chance.choice((0, chance.uniform(0, 0.4))),
            bloom=chance.uniform(0.3, 1.5) * night,
            hunting=chance.choice((0, 0.03, 0.15)),
            jump=(chance.uniform(0, 1.5), chance.scale(0.7, 1.4) if chance.happens(0.06) else 1.0),
            bands=chance.uniform(0.02, 0.1) * chance.happens(0.07),
            grey=grey,
            negative=grey and chance.happens(0.15),
            fixture=chance.weighted(**KINDS) if chance.happens(0.22) else "",
            quantiser=chance.randint(12, 27) * chance.happens(0.45),
            snow=chance.happens(0.04),
            vibration_px=chance.scale(0.4, 4) * chance.happens(0.08),
        )

    def sharpened(self, chance: Chance) -> Sensor:
        """As most cameras are by day, when their frames are not enlarged."""
        return replace(
            self,
            noise=min(self.noise, chance.scale(0.3, 2.5)),
            blur_px=chance.choice((0, 0, 0.45)),
            exposure_s=min(self.exposure_s, 0.005),
            gain=chance.uniform(0.9, 1.3),
            veil=chance.uniform(-25, 5) * (not self.bloom),
        )


class Exposure:
    """One sensor, through one clip."""

    def __init__(self, sensor: Sensor, chance: Chance, size: Size) -> None:
        self._sensor, self._wander = sensor, wobble(chance, sensor.hunting, sensor.hunting / 15)
        self._noise = np.random.default_rng(chance.getrandbits(32))
        self._band_waves = chance.uniform(5, 30), chance.uniform(5, 60)
        x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size))
        self._fixture = Fixture(sensor.fixture, chance, size)
        self.cover = self._fixture.at(0)[1]
        self._passed = cv2.merge([1 - sensor.vignette * (x * x + y * y) / 2] * 3)
        grain = self._noise.standard_normal((size[1] + 64, size[0] + 64, 3), np.float32)
        self._grain = sensor.noise * (0.8 * grain[..., :1] + 0.6 * grain)
        self._curve = (255 * (np.arange(256) / 255) ** sensor.gamma).round().astype(np.uint8)
        self._level: float | None = None
        self._snow = Snow(chance, size) if sensor.snow else None
        self.flakes = np.zeros(size[::-1], np.float32)  # how much of each pixel they covered in the last frame
        self._vibration = chance.uniform(3, 15), chance.uniform(100, 900)  # radians a frame's height, and a second

    def shaken(self, image: np.ndarray, t: float, interpolation: int) -> np.ndarray:
        """An image of any size, bent by the vibration."""
        if not self._sensor.vibration_px:
            return image
        y, x = (np.asarray(each) for each in np.indices(image.shape[:2], np.float32))
        phase = self._vibration[0] * y[:, :1] / len(image) + np.float32(self._vibration[1] * t)
        reach = self._sensor.vibration_px * len(image) / len(self.flakes)
        bent = x + reach * np.sin(phase), y + reach / 2 * np.cos(phase)
        return cv2.remap(image, *bent, interpolation, borderMode=cv2.BORDER_REFLECT)

    def take(self, radiance: Floats, t: float, sweep_px_s: np.ndarray) -> Image:
        sensor, (height, width) = self._sensor, radiance.shape[:2]
        if sensor.bloom:
            radiance = radiance + sensor.bloom * cv2.GaussianBlur(np.maximum(radiance - 0.8, 0), (0, 0), 2)
        image: np.ndarray = _smeared(self.shaken(radiance, t, cv2.INTER_LINEAR), sweep_px_s * sensor.exposure_s)
        if sensor.blur_px:
            image = cv2.GaussianBlur(image, (0, 0), sensor.blur_px)
        if sensor.sharpening:
            image = cv2.addWeighted(image, 1 + sensor.sharpening, cv2.blur(image, (3, 3)), -sensor.sharpening, 0)
        level = float(radiance[::8, ::8].mean()) + 0.02
        self._level = level if self._level is None else 0.9 * self._level + 0.1 * level
        gain = (
            255
            * (0.47 / self._level) ** (0.55 if sensor.bloom else 0.85)
            * math.exp(self._wander(t)[0])
            * (sensor.jump[1] if t >= sensor.jump[0] else 1)
        )
        if sensor.bands:
            phases = np.linspace(0, self._band_waves[0], height, dtype=np.float32) + self._band_waves[1] * float(t)
            image = image * (1 + sensor.bands * np.sin(phases))[:, None, None]
        if self._snow:
            self.flakes = self._snow.cover(t)
            image = image + (255 / gain - image) * self.flakes[..., None]
        if sensor.fixture:
            paint, self.cover = self._fixture.at(t)
            image = image + (paint - image) * self.cover[..., None]
        image = cv2.convertScaleAbs(image * self._passed, alpha=gain)
        mixing = np.eye(3) * sensor.saturation + (1 - sensor.saturation) / 3
        image = cv2.transform(
            cv2.LUT(image, self._curve).astype(np.float32), np.c_[sensor.gain * mixing, [sensor.veil] * 3]
        )
        top, left = self._noise.integers(64, size=2)
        image = cv2.convertScaleAbs(np.maximum(image + self._grain[top : top + height, left : left + width], 0))
        if sensor.grey:
            image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return ~image if sensor.negative else image


def _smeared(image: Floats, smear_px: np.ndarray) -> Floats:
    length = math.hypot(*smear_px)
    if length < 0.8:
        return image
    steps, reach = np.linspace(-0.5, 0.5, 32)[:, None] * smear_px * min(12 / length, 1), min(int(length / 2) + 1, 6)
    distances = np.abs(np.arange(-reach, reach + 1) - steps[..., None])
    across, down = np.moveaxis(np.maximum(1 - distances, 0), 1, 0)
    return cv2.filter2D(image, -1, (down.T @ across / len(steps)).astype(np.float32))


def through_h264(images: list[Image], quantiser: int) -> list[Image]:
    """Codecs hold blocks still and smear fine detail, which noise does not imitate."""
    import av  # The named scenes need none, so their tests run in a ROS workspace.

    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.height, encoder.width = images[0].shape[:2]
    encoder.pix_fmt, encoder.thread_count, decoder.thread_count = "yuv420p", 1, 1
    encoder.options = {"qp": str(quantiser), "preset": "veryfast", "g": "12"}
    form = "bgr24" if images[0].ndim == 3 else "gray"
    frames = [av.VideoFrame.from_ndarray(image, format=form) for image in images]
    for number, frame in enumerate(frames):
        frame.pts = number
    packets = [packet for frame in [*frames, None] for packet in encoder.encode(frame)]
    return [
        np.asarray(frame.to_ndarray(format=form), np.uint8)
        for packet in [*packets, None]
        for frame in decoder.decode(packet)
    ]
