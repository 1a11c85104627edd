"""Opening the models, files and folders that a command line names."""

from collections.abc import Hashable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from pgm_tan._cli.flags import Judging, Reading
from pgm_tan._data.files.read import existing
from pgm_tan._data.files.sheet import Options
from pgm_tan._data.spelling.text import tidy
from pgm_tan._data.tables.frames import require_dask
from pgm_tan._estimators.prediction.sources import Source, open_source, with_target
from pgm_tan._formats.model_file import read_model, reporting_damage
from pgm_tan._network.model.model import Model
from pgm_tan._support.kernels import count_threads

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def load_model(path: Path, member: int | None) -> Model:
    """Load a model, or one member of an ensemble."""
    model = read_model(existing(path))
    if member is None:
        return model
    if not model.is_pooled:
        raise ValueError(f"--member is for ensembles, and {path} holds a single network.")
    if not 0 <= member < len(model.networks):
        raise ValueError(f"There is no member {member}. {how_to_choose_member(model)}")
    return model.member(member)


def load_network(path: Path, member: int | None) -> Model:
    """Load a model that is one network."""
    model = load_model(path, member)
    if model.is_pooled:
        raise ValueError(
            f"{path} holds an ensemble, and this works on one network. "
            f"{how_to_choose_member(model)} "
            "For the whole ensemble's class probabilities, use predict."
        )
    return model


def how_to_choose_member(model: Model) -> str:
    """Say how to name one network of an ensemble."""
    return f"Choose one with --member N, from 0 to {len(model.networks) - 1}."


def variable_names(model: Model) -> list[Hashable]:
    """List the class, the nodes and the columns."""
    return list(
        dict.fromkeys([model.schema.target.name, *model.schema.positions, *model.schema.names])
    )


def open_data(model_path: Path, data: Path, reading: Reading, target: Hashable = None) -> Source:
    """Load a model, and open a file or a folder for it."""
    return open_rows(with_target(load_model(model_path, None), target), model_path, data, reading)


def open_rows(model: Model, model_path: Path, data: Path, reading: Reading) -> Source:
    """Open a file or a folder for a model that is loaded already."""
    with reporting_damage(model_path):
        threads = count_threads(model.options.get("n_jobs", -1))
    return open_source(model, data, reader_options(reading), reading.date_order, threads)


def reader_options(flags: Reading) -> Options:
    """Translate what is easier to type on a command line."""
    return Options(
        encoding=flags.encoding,
        separator=_SEPARATOR_NAMES.get(flags.separator or "", flags.separator),
        decimal=flags.decimal,
        header=flags.header,
        names=None if flags.names is None else list(map(tidy, flags.names.split(","))),
        skip_rows=flags.skip_rows,
        missing_values=flags.missing_value or (),
        sheet=flags.sheet,
    )


def cluster(scheduler: str | None, data: Path) -> AbstractContextManager[Any]:
    """Send Dask's work to a cluster, if one is named, for the length of a ``with`` block."""
    if scheduler is None:
        return nullcontext()
    if not data.is_dir():
        raise ValueError(f"--scheduler is for a folder of Parquet files, which {data} is not.")
    require_dask()
    from distributed import Client

    return Client(scheduler)


def judge(model: Path, data: Path, reading: Reading, flags: Judging) -> tuple[Model, Any]:
    """Evaluate a model on a file or a folder."""
    from pgm_tan._evaluation.assessment import Asked, evaluate_source

    source = open_data(model, data, reading, flags.target)
    target = source.model.schema.target.name
    rival = open_data(flags.against, data, reading, target) if flags.against else None
    if stray := [name for name in flags.categorical or () if name not in (flags.by or ())]:
        raise ValueError(f"--categorical is for a column of --by. Add --by {stray[0]}.")
    by = flags.by[0] if flags.by and len(flags.by) == 1 else flags.by
    name = flags.against.name if flags.against else None
    asked = Asked(flags.positive, by, flags.costs, flags.cutoff, name, flags.categorical or ())
    return source.model, evaluate_source(source, asked, flags.target is not None, rival)
