import runpy
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "examples" / "marketing.py"


def test_deciding_by_each_persons_costs_earns_the_most(tmp_path, capsys):
    runpy.run_path(str(SCRIPT))["main"](["--pictures", str(tmp_path)])
    plans = [line.rsplit(maxsplit=2) for line in capsys.readouterr().out.splitlines()[-4:]]
    profits = {name: float(profit) for name, _, profit in plans}
    assert max(profits, key=profits.get) == "least expected cost"
    assert len(list(tmp_path.glob("*.png"))) == 2
