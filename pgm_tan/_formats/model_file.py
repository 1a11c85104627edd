"""The model file. Its format is a promise to users: see docs/model-file.md before changing it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgm_tan._formats import older_versions
from pgm_tan._formats.document import read_document, write_document
from pgm_tan._formats.parts import require
from pgm_tan._formats.reading import READERS
from pgm_tan._model.model import Model
from pgm_tan._support.atomic import replacing

FORMAT = "pgm-tan model"
VERSION = 4

WRONG_SHAPES = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model file, whole or not at all."""
    if Path(path).suffix.lower() in READERS:
        raise ValueError(
            f"A model is saved as JSON, which {path} would hide. Use .json, or export()."
        )
    document = {"format": FORMAT, "version": VERSION, **write_document(model)}
    with replacing(path) as draft:
        draft.write_text(json.dumps(document, allow_nan=False) + "\n", encoding="utf-8")


def read_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file of any version, checking that its parts fit together."""
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except (ValueError, RecursionError) as error:
        if Path(path).suffix.lower() in READERS:
            raise ValueError(
                f"{path} is a network, which does not say what its class is. Name it with "
                "load(path, target=...), or make a model file with pgm-tan load NETWORK --target "
                "NAME --output model.json."
            ) from None
        raise ValueError(
            f"{path} is not a whole pgm-tan model file: it is truncated, or not JSON ({error}). "
            "Give a file from save() or pgm-tan fit."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(
            f"{path} is not a pgm-tan model file. Give a file from save() or pgm-tan fit."
        )
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than this pgm-tan reads "
            f"({VERSION}). Upgrade pgm-tan."
        )
    with reporting_damage(path):
        require(type(version) is int and version >= 1, f"its version is {version!r}")
        return read_document(older_versions.upgrade(document, document["version"]))


@contextmanager
def reporting_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever a file of the wrong shape provokes into one kind of error."""
    try:
        yield
    except WRONG_SHAPES as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(
            f"The model file {path} is damaged or inconsistent: {cause}. "
            "Restore it, or fit and save the model again."
        ) from None
