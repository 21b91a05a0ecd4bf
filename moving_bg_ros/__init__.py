"""Finds what moves in the video of a camera that is itself moving."""

from .core.calibration import Calibration
from .core.limits import FrameError
from .core.results import Detection, Result, State
from .core.settings import SettingError, Settings
from .detector import Detector

__all__ = ["Calibration", "Detection", "Detector", "FrameError", "Result", "SettingError", "Settings", "State"]
