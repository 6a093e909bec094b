"""Array types. Each states the dtype and the number of axes that a kernel is compiled for."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Numeric: TypeAlias = Any  # For a formula: a number in a kernel, a NumPy array, or a torch tensor.

Floats1: TypeAlias = Annotated[NDArray[np.float32], np.float32, 1]
Floats2: TypeAlias = Annotated[NDArray[np.float32], np.float32, 2]
Floats3: TypeAlias = Annotated[NDArray[np.float32], np.float32, 3]
Floats4: TypeAlias = Annotated[NDArray[np.float32], np.float32, 4]
Doubles1: TypeAlias = Annotated[NDArray[np.float64], np.float64, 1]
Doubles2: TypeAlias = Annotated[NDArray[np.float64], np.float64, 2]
Doubles3: TypeAlias = Annotated[NDArray[np.float64], np.float64, 3]
Doubles4: TypeAlias = Annotated[NDArray[np.float64], np.float64, 4]
Ints1: TypeAlias = Annotated[NDArray[np.int64], np.int64, 1]
Ints2: TypeAlias = Annotated[NDArray[np.int64], np.int64, 2]
Ints3: TypeAlias = Annotated[NDArray[np.int64], np.int64, 3]
Bools2: TypeAlias = Annotated[NDArray[np.bool_], np.bool_, 2]
