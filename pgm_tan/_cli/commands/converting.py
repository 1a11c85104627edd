"""The commands that write a model in another form: ``export``, ``load`` and ``with-prior``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pgm_tan._cli import console, flags
from pgm_tan._cli.console import check_output
from pgm_tan._cli.flags import flag
from pgm_tan._support.atomic import replacing
from pgm_tan._support.messages import printable

if TYPE_CHECKING:
    from pgm_tan._network.model.model import Model


def export(
    model: flags.ModelFile,
    output: Annotated[
        Path, Argument(help="A .bif, .xmlbif, .xml, .net or .sql file; a card's .xlsx or .pmml.")
    ],
    member: flags.Member = None,
    as_json: flags.Json = False,
    table: Annotated[str | None, Option(help="For .sql: the table to score, else data.")] = None,
    dialect: Annotated[
        str | None, Option(help="For .sql: duckdb (default), postgres or sqlite.")
    ] = None,
) -> None:
    """Write the network for other tools or as SQL, and list what was renamed."""
    check_output(output, model)
    from pgm_tan._cli.inputs import load_network

    loaded = load_network(model, member)
    if output.suffix.lower() == ".sql":
        _export_sql(loaded, output, table, dialect, as_json)
    elif (table, dialect) != (None, None):
        raise ValueError(f"--table and --dialect are for SQL. End the name of {output} in .sql.")
    else:
        _export_network(loaded, output, as_json)


def _export_network(model: "Model", output: Path, as_json: bool) -> None:
    """Export a network, and print what its identifiers stand for."""
    from pgm_tan._formats.export import export

    original = export(model.network, output)
    console.note(f"Saved {output}")
    if as_json:
        console.say_json(original._asdict())
        return
    lines = []
    for name, column in original.variables.items():
        states = original.states[name].items()
        renamed = [f"  {new} = {printable(old)}" for new, old in states if new != str(old)]
        if renamed or name != column:
            lines += [name if name == column else f"{name} = {printable(column)}", *renamed]
    if lines:
        console.say("\n".join(["Renamed to suit the format (in the file = yours):", *lines]))


def _export_sql(
    model: "Model", output: Path, table: str | None, dialect: str | None, as_json: bool
) -> None:
    """Write the SELECT, and say what it reads."""
    from pgm_tan._formats.sql.select import to_sql

    table, dialect = "data" if table is None else table, "duckdb" if dialect is None else dialect
    query = to_sql(model.network, table, dialect)
    with replacing(output) as draft:
        draft.write_bytes(f"{query}\n".encode())  # a line end within a state has to stay as it is
    console.note(f"Saved {output}, which scores the table {table!r} (--table) in {dialect}.")
    if as_json:
        console.say_json({"table": table, "dialect": dialect})


def load(
    network: Annotated[Path, Argument(help="A .bif, .xmlbif, .xml, .bifxml or .net file.")],
    target: Annotated[str, flag("The variable to predict.", "NAME", "--target", "-t")],
    output: Annotated[Path, flag("Save the model here.", "FILE", "--output", "-o")],
    as_json: flags.Json = False,
) -> None:
    """Make any discrete network a model, with its own tables."""
    check_output(output, network)
    from pgm_tan._data.files.read import existing
    from pgm_tan._estimators import registry
    from pgm_tan._estimators.base import model_of
    from pgm_tan._network.model.description import describe

    classifier = registry.load(existing(network), target)
    classifier.save(output)
    if as_json:
        console.say_json(describe(model_of(classifier)))
    else:
        console.say(classifier.summary())
    console.note(f"Saved {output}")


def with_prior(
    model: flags.ModelFile,
    prior: Annotated[list[str], Argument(help="Each class's share, as in good=0.98 bad=0.02.")],
    output: Annotated[Path, flag("Save the new model here.", "FILE", "--output", "-o")],
) -> None:
    """Adapt a model to other shares of the classes."""
    check_output(output, model)
    from pgm_tan._cli.assignments import read_numbered
    from pgm_tan._cli.inputs import load_model
    from pgm_tan._formats.model_file import write_model
    from pgm_tan._network.model.prior import with_prior

    loaded = load_model(model, None)
    shares = read_numbered(prior, "=", "A prior is CLASS=SHARE, as in bad=0.02")
    write_model(with_prior(loaded, shares), output)
    console.note(f"Saved {output}")
