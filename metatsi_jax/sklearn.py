"""`impute` as a scikit-learn transformer. It needs the `sklearn` extra."""

from typing import Self, Unpack

import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from metatsi_jax.filling import FillOptions, arguments, impute, takes_fill_options


class MetaTSIImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills a DataFrame that is indexed by time and has one column per sensor.

    `fit` changes no weights: it keeps its table. `transform` fills its own rows with the help of the kept
    rows near them, so a short test period is filled as well as a long one.
    """

    @takes_fill_options
    def __init__(self, *, context: str = "56D", **options: Unpack[FillOptions]) -> None:
        """Keeps the options for `transform`.

        Args:
            context: The kept rows that lie within this time of the rows to fill are used.
        """
        self.context = context
        for name, value in options.items():
            setattr(self, name, value)

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        """Keeps a copy of the table `X`. `y` is ignored."""
        self.history_ = arguments.as_frame(X).copy()
        validate_data(self, self.history_, skip_check_array=True)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """The table `X` with its gaps filled. Columns with other labels than in `fit` pair up in order."""
        check_is_fitted(self)
        frame = arguments.as_frame(X)
        validate_data(self, frame, skip_check_array=True, reset=False)
        options, history = self.get_params(deep=False), self.history_
        if frame.columns.is_unique and set(frame.columns) == set(history.columns):
            history = history[frame.columns]
        if (history.index.tz is None) != (frame.index.tz is None):
            raise ValueError("only one of the tables in `fit` and `transform` has a time zone")
        history = history if frame.index.tz is None else history.tz_convert(frame.index.tz)
        times, reach = history.index, pd.Timedelta(options.pop("context"))
        near = (times >= frame.index.min() - reach) & (times <= frame.index.max() + reach)
        table = pd.concat([frame, history[near & ~times.isin(frame.index)].set_axis(frame.columns, axis=1)])
        return impute(table, **options).iloc[: len(frame)].set_axis(frame.index)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
