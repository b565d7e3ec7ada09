import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from metatsi_jax import impute
from metatsi_jax.sklearn import MetaTSIImputer
from metatsi_jax.tables.simulation import simulate_city


@pytest.fixture(scope="module")
def frame():
    frame = simulate_city(np.random.default_rng(3), 8, 14, 24).to_frame()
    frame.iloc[40:50, 0] = frame.iloc[-24:, 1] = np.nan
    return frame


def test_it_fills_as_impute_does_inside_a_pipeline(frame):
    pipeline = clone(make_pipeline(MetaTSIImputer(statistic="median"), Ridge())).fit(frame, frame.index.hour)
    pd.testing.assert_frame_equal(pipeline[0].transform(frame), impute(frame, statistic="median"))
    assert np.isfinite(pipeline.predict(frame)).all()
    assert list(pipeline[0].get_feature_names_out()) == list(frame.columns)


def test_a_short_period_is_filled_from_the_rows_that_were_fitted(frame):
    filled = MetaTSIImputer().fit(frame[:-24]).transform(frame[-24:])
    pd.testing.assert_frame_equal(filled, impute(frame)[-24:])


def test_wrong_input_is_refused(frame):
    with pytest.raises(NotFittedError):
        MetaTSIImputer().transform(frame)
    with pytest.raises(TypeError, match="indexed by time"):
        MetaTSIImputer().fit(frame.to_numpy())
    with pytest.raises(ValueError, match="feature names"):
        MetaTSIImputer().fit(frame).transform(frame.iloc[:, 1:])


@pytest.mark.parametrize("labels", [range(10, 18), range(7, -1, -1)])
def test_columns_with_other_labels_than_in_fit_are_not_doubled(frame, labels):
    numbered, expected = frame.set_axis(range(8), axis=1), impute(frame, model="linear")[-24:]
    order = list(labels) if 0 in labels else list(range(8))
    filled = (
        MetaTSIImputer(model="linear")
        .fit(numbered[:-24])
        .transform(numbered[order][-24:].set_axis(labels, axis=1))
    )
    assert list(filled.columns) == list(labels)
    np.testing.assert_array_equal(filled, expected.iloc[:, order])
