"""Names for the kinds of array that pass between the stages."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Form(NamedTuple):
    """An array as kernels get it. With this in its annotations, a kernel can be compiled before it is called."""

    dtype: DTypeLike
    axes: int = 1
    contiguous: bool = True


Image = Annotated[NDArray[np.uint8], Form(np.uint8, 3)]  # height x width x channels (BGR); users' grey may lack those
Mask = Annotated[NDArray[np.uint8], Form(np.uint8, 2)]  # height x width; 0 or 255
Floats = Annotated[NDArray[np.float32], Form(np.float32, 3)]
Shorts = Annotated[NDArray[np.int16], Form(np.int16, 3)]  # in fixed point
Flags = Annotated[NDArray[np.bool_], Form(np.bool_)]
Integers = Annotated[NDArray[np.signedinteger], Form(np.int64)]
Table = Annotated[NDArray[np.float64], Form(np.float64, 2)]  # a row for each point or object
Tables = Annotated[NDArray[np.float64], Form(np.float64, 3)]
Matrix = Table  # 3 x 3 or 4 x 4, named by its direction: `frame_from_previous`
