"""Names for the kinds of array that pass between the stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]  # height x width x channels (BGR); users' grey may lack those
Mask = NDArray[np.uint8]  # height x width; 0 or 255
Floats = NDArray[np.float32]
Shorts = NDArray[np.int16]  # in fixed point
Single = Any  # a float32 in a kernel, of which twice as many fit in a vector
Flags = NDArray[np.bool_]
Integers = NDArray[np.signedinteger]
Table = NDArray[np.float64]  # a row for each point or object
Tables = NDArray[np.float64]
Matrix = NDArray[np.float64]  # 3 x 3 or 4 x 4, named by its direction: `frame_from_previous`
