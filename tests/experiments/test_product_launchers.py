import sys

import numpy as np
import pandas as pd

from configs import benchmark as benchmark_config
from configs import city as city_config
from configs import metatsi_1d as metatsi_1d_config
from experiments import benchmark
from experiments.harness.runner import Study
from experiments.pretrain import pretrain
from metatsi_jax.models.bundled import BUNDLED_FOLDER
from metatsi_jax.models.registry import build, load
from metatsi_jax.training.trainable import describe


def test_the_benchmark_scores_and_times_every_interface(tmp_path):
    config = benchmark_config.get_config("smoke")
    config.parts = ("accuracy", "speed", "scale")
    benchmark.run(Study(config, tmp_path))
    results, seconds = (
        pd.read_csv(tmp_path / "accuracy.csv"),
        pd.read_csv(tmp_path / "speed.csv", index_col=0),
    )
    assert results.ratio.median() < 1 and 0.8 < results.coverage.mean() < 0.97
    assert seconds.notna().all(axis=None) and "metatsi impute, Parquet to Parquet" in seconds.index
    assert sys.platform == "win32" or 0.05 < pd.read_csv(tmp_path / "scale.csv").peak_gigabytes.item() < 4


def test_pretraining_exports_averaged_and_calibrated_weights(tmp_path, capsys):
    config = city_config.get_config()
    config.model.update(steps=2, width=16)
    config.validation_batches = 4
    for later in config.stages.keys()[1:]:
        del config.stages[later]
    config.stages.stage1.schedule.steps, config.stages.stage1.episodes.shapes = 3, ((4, 3, 24, 1),)
    config.stages.stage2 = config.stages.stage1.to_dict() | {"start_share": 0.25}
    pretrain(config, tmp_path)
    model, exported = load(tmp_path / "export")
    first, second = (load(tmp_path / name)[1]["inner_kernel"] for name in ("stage1", "stage2"))
    assert (first != second).any()
    np.testing.assert_allclose(exported["inner_kernel"], 0.25 * first + 0.75 * second, atol=1e-6)
    assert model.steps == 2 and model.interval_scale != (1.0,) * 5
    assert "simulated" in capsys.readouterr().out


def test_the_committed_configs_describe_the_bundled_weights():
    for config in (city_config.get_config(), metatsi_1d_config.get_config()):
        bundled = load(BUNDLED_FOLDER / config.model.name)[0]
        assert describe(build(config.model.to_dict())) | {"interval_scale": 0} == describe(bundled) | {
            "interval_scale": 0
        }
