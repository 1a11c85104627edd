"""``pgm-tan export``: a network in another tool's format, or as SQL."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pgm_tan._cli import console, flags
from pgm_tan._cli.outputs import check_output
from pgm_tan._support.atomic import replacing
from pgm_tan._support.messages import printable

if TYPE_CHECKING:
    from pgm_tan._model.model import Model


def export(
    model: flags.ModelFile,
    output: Annotated[
        Path, Argument(help="A .bif, .xmlbif, .xml, .net or .sql file; a card's .xlsx.")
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
