"""Makes intervals cover what they promise, on cities that the model has not trained on."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from metatsi_jax.models.city.prediction import LEVELS, Prediction
from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.training.trainable import Params


def interval_scale(
    predict: Callable[[Params, Any], Prediction], params: Params, batches: Sequence[Episodes]
) -> tuple[float, ...]:
    """The factor that makes each level's interval cover that share of the targets."""
    predict, needs, weights = jax.jit(predict), [], []
    for batch in batches:
        for place, scored in enumerate(np.asarray(batch.weights) > 0):
            prediction = jax.device_get(
                predict(params, jax.tree.map(operator.itemgetter(place), batch.inputs))
            )
            miss = (np.asarray(batch.targets)[place] - prediction.median)[scored]
            needs.append(np.maximum(miss / prediction.above[:, scored], -miss / prediction.below[:, scored]))
            weights.append(np.full(len(miss), 1 / len(miss)))
    return tuple(
        round(float(np.quantile(need, level, weights=np.concatenate(weights), method="inverted_cdf")), 3)
        for need, level in zip(np.concatenate(needs, 1), LEVELS, strict=True)
    )
