"""The kinds of array that this package passes around."""

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.float32]
Values = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
