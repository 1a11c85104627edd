"""Names for the kinds of array that the layers hand to each other, and what records share."""

from dataclasses import fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Positions: TypeAlias = NDArray[np.uint32]  # unsigned, so a kernel need not allow for negative ones
Bools: TypeAlias = NDArray[np.bool_]

# State numbers as uint8 or uint16. A variable of k states uses 0 to k - 1, and k for a missing
# value.
Codes: TypeAlias = NDArray[Any]


def without_caches(record: Any) -> dict[str, Any]:
    """Serve as ``__getstate__``, so that a pickle leaves out what can be computed again."""
    return {field.name: getattr(record, field.name) for field in fields(record)}
