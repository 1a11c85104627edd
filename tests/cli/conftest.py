import shlex
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pgm_tan import NaiveBayes
from pgm_tan._cli import main


@pytest.fixture
def loans():
    random = np.random.default_rng(0)
    bad = random.random(200) < 0.4
    return pd.DataFrame(
        {
            "age": (random.normal(45, 8, 200) - 12 * bad).round(1),
            "housing": np.where(random.random(200) < 0.2 + 0.5 * bad, "rent", "own"),
            "branch": random.choice(["007", "7", "A1"], 200),
            "class": np.where(bad, "bad", "good"),
        }
    )


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, loans):
    """Run a command in a folder with loans.csv, and check whether it succeeds."""
    monkeypatch.chdir(tmp_path)
    loans.to_csv("loans.csv", index=False)

    def run(command, status=0):
        found = main(shlex.split(command))
        out, err = capsys.readouterr()
        assert found == status, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def weather(run):
    """Save weather.json, whose probabilities of 'go' are 27/35 for sun and 9/25 for rain."""
    table = pd.DataFrame({"sky": ["sun", "sun", "rain"], "plan": ["go", "go", "stay"]})
    NaiveBayes().fit(table[["sky"]], table["plan"]).save("weather.json")


@pytest.fixture
def model(run, loans):
    """Save model.json, and return the same model."""
    model = NaiveBayes().fit(loans.drop(columns="class"), loans["class"])
    model.save("model.json")
    return model
