import dask
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster

from metatsi_jax import impute
from metatsi_jax.filling.archive import impute_archive
from tests.filling.tables import hourly_counts, thinned


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_two_workers_fill_partitions_as_impute_fills_the_whole(tmp_path):
    seen = thinned(hourly_counts(days=7, sensors=240)).assign(s5=np.nan)
    seen[seen.index.hour < 4] = np.nan
    seen.iloc[:48, 9] = np.nan
    (tmp_path / "in").mkdir()
    seen.iloc[:48].drop(columns="s9").to_parquet(tmp_path / "in" / "a.parquet")
    seen.iloc[48:].to_parquet(tmp_path / "in" / "b.parquet")
    options = {"bounds": {"s1": (0, 90)}, "max_gap": "9h", "holidays": ["2024-01-03"]}
    # The archive meets s9 last. The columns' order decides how sums over sensors round.
    expected = impute(seen[[*seen.columns.drop("s9"), "s9"]], **options)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        impute_archive(tmp_path / "in", tmp_path / "out", **options)
    filled = pd.concat(pd.read_parquet(tmp_path / "out" / name) for name in ("a.parquet", "b.parquet"))
    pd.testing.assert_frame_equal(filled, expected, check_freq=False, rtol=1e-6)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


def test_an_archive_takes_kinds_and_covariates(tmp_path):
    truth = hourly_counts()
    seen = thinned(truth.assign(s0=truth.s0.cumsum(), s1=truth.s1 % 360, s2=truth.s2 // 200), 0.2)
    (tmp_path / "in").mkdir()
    seen.to_parquet(tmp_path / "in" / "a.parquet")
    options = {"kinds": {"s1": "direction", "s2": "category"}, "covariates": truth.s7, "model": "profile"}
    with dask.config.set(scheduler="synchronous"):
        impute_archive(tmp_path / "in", tmp_path / "out", **options)
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "out" / "a.parquet"), impute(seen, **options), check_freq=False
    )


def test_an_existing_output_or_a_folder_without_tables_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no Parquet files"):
        impute_archive(tmp_path, tmp_path / "out")
    hourly_counts().to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="already exists"):
        impute_archive(tmp_path, tmp_path)
