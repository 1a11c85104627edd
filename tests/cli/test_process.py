import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from pgm_tan import __version__
from pgm_tan._data.files import write

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "pgm_tan"]


@pytest.mark.parametrize(
    ("flags", "text"), [("--version", __version__), ("--help", "predict"), ("fit -h", "--target")]
)
def test_help_imports_nothing_heavy(flags, text):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *flags.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert text in result.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "pgmpy", "numba", "sklearn"}


def test_a_wrong_flag_gets_the_usage(run):
    assert "--target" in run("fit loans.csv --targt class", 2).err


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe in another way")
def test_a_closed_pipe_is_quiet(run, weather):
    Path("new.csv").write_text("sky\nsun\n")
    reading, writing = os.pipe()
    os.close(reading)
    command = [*COMMAND, "predict", "weather.json", "new.csv"]
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (1, b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_is_quiet_and_leaves_the_earlier_file(run, model, monkeypatch, number):
    def interrupted(parts, stream, separator):
        stream.write("half")
        signal.raise_signal(number)

    monkeypatch.setattr(write, "write_csv", interrupted)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    Path("scored.csv").write_text("earlier")
    result = run("predict model.json loans.csv -o scored.csv", 128 + number)
    signal.signal(signal.SIGINT, earlier)
    assert result.err.strip() == ""
    assert Path("scored.csv").read_text() == "earlier"
    assert {path.name for path in Path().iterdir()} == {"loans.csv", "model.json", "scored.csv"}


def test_text_from_a_file_reaches_the_terminal_as_text(run):
    odd = "[bold]\x1b[31mred"
    pd.DataFrame({odd: [odd, "b"] * 3, "y": [odd, "c"] * 3}).to_csv("odd.csv", index=False)
    for command in [
        "fit odd.csv -t y -o odd.json",
        "predict odd.json odd.csv",
        "query odd.json y",
        "show odd.json --table y",
        "export odd.json odd.bif",
    ]:
        result = run(command)
        assert "[bold]\\x1b[31mred" in result.out
        assert "\x1b" not in result.out + result.err
