"""`impute` as a scikit-learn transformer. It needs the `sklearn` extra."""

import dataclasses
from typing import Self

import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from metatsi_jax.filling import arguments
from metatsi_jax.filling.api import impute
from metatsi_jax.filling.arguments import Bounds, Duration, Holidays
from metatsi_jax.filling.weights import ModelChoice


@dataclasses.dataclass(repr=False, eq=False, kw_only=True)
class MetaTSIImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills a DataFrame that has timestamps as its index and a column a sensor.

    `fit` changes no weights: it keeps its table. `transform` fills its own rows with the help of the kept
    rows within `context` of them, so a short test period is filled as well as a long one. The other
    parameters are those of `impute`.
    """

    model: ModelChoice = "city"
    max_gap: Duration = None
    bounds: Bounds = None
    holidays: Holidays = None
    statistic: str = "mean"
    context: str = "56D"

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        self.history_ = arguments.as_frame(X).copy()
        validate_data(self, self.history_, skip_check_array=True)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self)
        frame = arguments.as_frame(X)
        validate_data(self, frame, skip_check_array=True, reset=False)
        options = self.get_params(deep=False)
        times, reach = self.history_.index, pd.Timedelta(options.pop("context"))
        near = (times >= frame.index.min() - reach) & (times <= frame.index.max() + reach)
        table = pd.concat([frame, self.history_[near & ~times.isin(frame.index)]])
        return impute(table, **options).iloc[: len(frame)].set_axis(frame.index)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
