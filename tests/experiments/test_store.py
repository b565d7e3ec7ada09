import dataclasses
import functools

import numpy as np
import pytest

from experiments.harness import store as store_module
from experiments.harness.cases import Case
from experiments.harness.methods import Method
from experiments.harness.store import Store
from metatsi_jax.models import registry
from metatsi_jax.models.baselines import Fitted, SirenPlus, UserFunction
from metatsi_jax.models.baselines.lcr import lcr
from metatsi_jax.models.baselines.simple import average
from metatsi_jax.tables.simulation import simulate_city
from metatsi_jax.training import Schedule

CITY = simulate_city(np.random.default_rng(0), 6, 7, 24)
TRIAL = Case(CITY, 0.2).trial(0)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def error(model, store, **options):
    return Method("method", model, **options).score(TRIAL, [TRIAL.seen], 0, store)["mae"]


def test_a_score_is_redone_only_when_an_input_changes(store):
    calls = []

    def score(*inputs):
        return store.score(lambda: calls.append(inputs) or {"mae": len(calls)}, *inputs)["mae"]

    lcr_1d, stiff = registry.build({"name": "lcr_1d"}), registry.build({"name": "lcr_1d", "reach": 3})
    inputs = [
        (lcr_1d, TRIAL),
        (stiff, TRIAL),
        (lcr_1d, Case(CITY, 0.2).trial(1)),
        (lcr_1d, TRIAL._replace(truth=CITY.with_values(CITY.values + 1))),
        (lcr_1d, TRIAL, {"kernel": np.zeros(3)}),
        (lcr_1d, TRIAL, {"kernel": np.ones(3)}),
        (Fitted("lcr_1d", functools.partial(lcr, reach=3)), TRIAL),
        (Fitted("lcr_1d", functools.partial(lcr, reach=4)), TRIAL),
    ]
    assert [score(*each) for each in inputs] == [score(*each) for each in inputs] == list(range(1, 9))


def test_lambdas_and_closures_never_share_a_score(store):
    offsets = [0]
    shifted = UserFunction(lambda values: average(values) + offsets[-1])
    usual = error(shifted, store)
    offsets.append(1000)
    assert usual < error(shifted, store) < error(UserFunction(lambda values: average(values) + 2000), store)


def test_a_subclass_never_gets_its_parents_score_or_weights(store):
    @dataclasses.dataclass(frozen=True)
    class Shifted(SirenPlus):
        def fill(self, params, inputs):
            return super().fill(params, inputs) + 1000

    options = {"schedule": Schedule(steps=2, batch_size=2), "instances": {}}
    assert error(SirenPlus(4, 1), store, **options) < 2 < 100 < error(Shifted(4, 1), store, **options)
    assert len(list(store.folder.glob("models/*"))) == 1


def test_an_edit_to_the_code_makes_every_key_new(store, tmp_path, monkeypatch):
    def restart():
        monkeypatch.setattr(store_module, "_LOADED", store_module._source_digest())

    helper = tmp_path / "helper.py"
    helper.write_text("RANK = 1")
    monkeypatch.setattr(store_module, "SOURCES", (*store_module.SOURCES, helper))
    restart()
    before = store.key(average)
    helper.write_text("RANK = 2")
    assert store.key(average) is None  # this process still runs the old code
    restart()
    assert len({before, store.key(average), None}) == 3
