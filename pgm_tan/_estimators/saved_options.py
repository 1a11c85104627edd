"""A learner's options as the model file has them. Code is saved as a description."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgm_tan._estimators.discretizer import Discretizer
from pgm_tan._formats.parts import read_value, write_value


@dataclass(frozen=True)
class Described:
    """Stands in for an option that was code, such as a scoring function, in a loaded model."""

    text: str

    def __repr__(self) -> str:
        return f"<{self.text}, not saved>"


def write_option(value: Any) -> Any:
    """Turn an option into JSON data, or into a description if it is code."""
    if isinstance(value, Described):
        return {"described": value.text}
    if type(value) is Discretizer:
        return {"discretizer": {k: write_option(v) for k, v in value.get_params().items()}}
    if isinstance(value, pd.DataFrame):
        return write_option(value.astype(object).where(value.notna(), None).to_dict("list"))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {"dict": [[write_option(k), write_option(v)] for k, v in value.items()]}
    if isinstance(value, nx.DiGraph) and not hasattr(value, "to_dag"):
        return write_option(list(value.edges()))
    if isinstance(value, set | frozenset):
        return write_option(sorted(value, key=repr))
    if isinstance(value, list | range | np.ndarray | pd.Series | pd.Index):
        return [write_option(item) for item in value]
    try:
        return write_value(value)
    except TypeError:
        return {"described": getattr(value, "__qualname__", type(value).__qualname__)}


def read_option(data: Any) -> Any:
    """Undo `write_option`."""
    match data:
        case list():
            return [read_option(item) for item in data]
        case {"described": text}:
            return Described(str(text))
        case {"discretizer": options}:
            return Discretizer(**{name: read_option(value) for name, value in options.items()})
        case {"dict": pairs}:
            return dict(read_option(pairs))
    return read_value(data)
