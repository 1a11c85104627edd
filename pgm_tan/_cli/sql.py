"""The work of ``export`` when the file is SQL."""

from pathlib import Path

from pgm_tan._cli import console
from pgm_tan._model.model import Model
from pgm_tan._support.atomic import replacing


def wants_sql(output: Path, table: str | None, dialect: str | None) -> bool:
    """Tell whether a file is to hold SQL, and refuse SQL's options for any other."""
    is_sql = output.suffix.lower() == ".sql"
    if not is_sql and (table, dialect) != (None, None):
        raise ValueError(f"--table and --dialect are for SQL. End the name of {output} in .sql.")
    return is_sql


def export_sql(
    model: Model, output: Path, table: str | None, dialect: str | None, as_json: bool
) -> None:
    """Write the SELECT, and say what it reads."""
    from pgm_tan._formats.sql.query import to_sql

    table, dialect = "data" if table is None else table, "duckdb" if dialect is None else dialect
    query = to_sql(model.network, table, dialect)
    with replacing(output) as draft:
        draft.write_bytes(f"{query}\n".encode())  # a line end within a state has to stay as it is
    console.note(f"Saved {output}, which scores the table {table!r} (--table) in {dialect}.")
    if as_json:
        console.say_json({"table": table, "dialect": dialect})
