"""Makes the city model's intervals cover what they promise, on cities that it has not trained on."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING

import jax
import numpy as np

from metatsi_jax.models.city.tile import LEVELS
from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.training.trainable import Params

if TYPE_CHECKING:
    from metatsi_jax.models.city.model import CityModel


def calibrated(model: CityModel, params: Params, batches: Sequence[Episodes]) -> CityModel:
    """Scales each level's interval to cover that share of the targets. Episodes count alike."""
    predict = jax.jit(model.predict)
    needs, weights = [], []
    for batch in batches:
        for place, scored in enumerate(np.asarray(batch.weights) > 0):
            tile = jax.tree.map(operator.itemgetter(place), batch.inputs)
            prediction = jax.device_get(predict(params, tile))
            miss = (np.asarray(batch.targets)[place] - prediction.median)[scored]
            needs.append(np.maximum(miss / prediction.above[:, scored], -miss / prediction.below[:, scored]))
            weights.append(np.full(len(miss), 1 / len(miss)))
    widening = (
        np.quantile(need, level, weights=np.concatenate(weights), method="inverted_cdf")
        for need, level in zip(np.concatenate(needs, 1), LEVELS, strict=True)
    )
    return dataclasses.replace(model, widening=tuple(round(float(each), 3) for each in widening))
