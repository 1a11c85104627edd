"""impute, sample and score-samples."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pgm_tan import NaiveBayes


def test_impute_uses_the_class_only_on_request(run):
    days = pd.DataFrame({"sky": ["sun", "sun", "rain"], "plan": ["go", "go", "stay"]})
    NaiveBayes().fit(days[["sky"]], days["plan"]).save("days.json")
    Path("new.csv").write_text("sky,plan\n,go\n,stay\n")
    assert run("impute days.json new.csv").out.split()[1:] == ["sun,go", "sun,stay"]
    assert run("impute days.json new.csv --use-class").out.split()[1:] == ["sun,go", "rain,stay"]


def test_impute_keeps_every_other_cell_as_typed(run, model):
    lines = ["id;AGE;housing;branch", "01;41,50;;007", "02;?;rent;7", "03;old;own;A1"]
    Path("new.csv").write_text("\n".join(lines))
    rows = pd.DataFrame({"age": [41.5, None], "housing": [None, "rent"], "branch": ["007", "7"]})
    filled = model.impute(rows)
    assert run("impute model.json new.csv").out.splitlines()[1:] == [
        f'01,"41,50",{filled["housing"][0]},007',
        f'02,"{str(filled["age"][1]).replace(".", ",")}",rent,7',
        "03,old,own,A1",
    ]


@pytest.mark.parametrize("name", ["holed.xlsx", "holed.parquet", "folder"])
def test_impute_and_score_files_of_any_kind(run, model, loans, name):
    holed = loans.mask(np.random.default_rng(0).random(loans.shape) < 0.2).dropna(how="all")
    if name == "folder":
        Path(name).mkdir()
        holed[:90].to_parquet("folder/0.parquet", index=False)
        holed[90:].to_parquet("folder/1.parquet", index=False)
    else:
        (holed.to_excel if name.endswith("xlsx") else holed.to_parquet)(name, index=False)
    run(f"impute model.json {name} -o filled.parquet")
    found, expected = pd.read_parquet("filled.parquet"), model.impute(holed)
    assert found["age"].astype(float).tolist() == expected["age"].tolist()
    assert found["branch"].tolist() == expected["branch"].tolist()
    scored = pd.read_csv(io.StringIO(run(f"score-samples model.json {name}").out))
    np.testing.assert_allclose(scored["log_probability"], model.score_samples(holed))


def test_sample_draws_what_python_does(run, model):
    printed = run("sample model.json 20 --between age=30..40 --given class=bad --random-state 3")
    expected = model.sample(20, {"age": slice(30, 40), "class": "bad"}, random_state=3)
    assert printed.out == expected.to_csv(index=False, lineterminator="\n")
