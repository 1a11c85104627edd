"""What frozen records share."""

from dataclasses import fields
from typing import Any


def without_caches(record: Any) -> dict[str, Any]:
    """Serve as ``__getstate__``, so that a pickle leaves out what can be computed again."""
    return {field.name: getattr(record, field.name) for field in fields(record)}
