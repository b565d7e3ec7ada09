import pandas as pd

from configs.statistics import get_config
from experiments.statistics import run


def test_the_launcher_scores_every_statistic_in_every_case(tmp_path):
    config = get_config()
    config.update(
        sensors=4,
        days=42,
        model="profile",
        cases=("scattered week", "outages week", "season month", "count year"),
    )
    run(config, tmp_path)
    results = pd.read_csv(tmp_path / "results.csv")
    assert len(results.groupby(["statistic", "case"])) == len(config.statistics) * len(config.cases)
    totals = results.query("statistic == 'total' and case == 'scattered week'")
    assert 0.9 < totals["value"].sum() / totals["truth"].sum() < 1.1 and totals["covered"].mean() > 0.6
    assert "p98" in (tmp_path / "table.md").read_text(encoding="utf-8")
