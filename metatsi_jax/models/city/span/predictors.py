"""The neighbours and covariates that speak for one sensor, with their own gaps completed."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.ndimage import uniform_filter1d

from metatsi_jax.models.city.span.table import Series, SpanTable

_NEIGHBOURS = 16
_REFERENCE_NEIGHBOURS = 8
_LAGGED_NEIGHBOURS = 3
_COVARIATES = 6
_LAG_HOURS = 3


class Predictors(NamedTuple):
    series: list[Series]  # the neighbours, best first, then the covariates
    anomalies: Float[np.ndarray, "2 k t"]  # on each scale
    neighbours: int
    shares: Float[np.ndarray, " neighbours"]  # each one's weight in the reference; they sum to 1, or are 0
    votes: Float[np.ndarray, "neighbours d"]  # each one's say in the level of each day
    reference: Float[np.ndarray, "d p"]  # those neighbours' mean, each as a multiple of its own mean
    slopes: Float[np.ndarray, " neighbours"]  # of the target's scores on theirs, if all moved in proportion
    coverage: Float[np.ndarray, " t"]  # the share of the best neighbours that have a reading
    correlations: Float[np.ndarray, " 2"]  # of the reference's anomalies and whole values with the target's

    @classmethod
    def of(cls, table: SpanTable, sensor: int, gap_days: Bool[np.ndarray, " d"]) -> "Predictors":
        target, recorded = table.sensors[sensor], table.recorded_days
        anomaly, whole = table.correlations[:, sensor]
        # A neighbour helps as far as it records both during the gaps and beside the sensor's readings.
        overlap = recorded[:, gap_days].mean(1) * (recorded @ recorded[sensor] / recorded[sensor].sum())
        usefulness = np.abs(anomaly + 0.3 * whole) * overlap
        usefulness[sensor] = 0
        chosen = np.argsort(-usefulness)[: min(_NEIGHBOURS, (usefulness > 1e-3).sum())]
        neighbours = [table.sensors[each] for each in chosen]
        covariates = table.covariates_of(sensor)[:_COVARIATES]

        anomalies = np.zeros((2, len(chosen) + len(covariates), target.values.size), np.float32)
        for place, series in enumerate([*neighbours, *covariates]):
            anomalies[:, place] = series.anomalies
        trust = np.array([each.trust for each in neighbours], np.float32).reshape(-1, target.values.size)
        _complete(anomalies[:, : len(chosen)], trust, table.correlations[0][np.ix_(chosen, chosen)])

        proportional = np.array([bool(each.scales[1].offset) for each in neighbours], bool)
        shares = (
            np.maximum(anomaly + whole, 0)[chosen] ** 2
            * overlap[chosen]
            * (proportional == bool(target.scales[1].offset))
        )
        votes = np.sqrt(shares)[:, None] * recorded[chosen]
        shares[_REFERENCE_NEIGHBOURS:] = 0
        shares = shares / (shares.sum() + 1e-9)
        reference = np.full(target.values.shape, 1 - shares @ proportional + 1e-3, np.float32)
        for place in np.flatnonzero(shares * proportional).tolist():
            series = neighbours[place]
            scores = series.linear(series.profiles[1] + anomalies[1, place].reshape(reference.shape))
            reference += float(shares[place]) * (1 - scores / series.floor)
        deviations = np.array([each.scales[1].deviation for each in neighbours])
        slopes = np.where(proportional, np.minimum(deviations / target.scales[1].deviation, 3), 1)
        importance = usefulness[chosen] ** 4
        coverage = importance @ trust / (importance.sum() + 1e-12)
        correlations = table.correlations[:, sensor, chosen] @ shares
        return cls(
            [*neighbours, *covariates],
            anomalies,
            len(chosen),
            shares,
            votes,
            reference,
            slopes,
            coverage,
            correlations,
        )

    def design(self, scale: int, slots: int) -> Float[np.ndarray, "f t"]:
        """The scores, then the most telling ones' anomalies in the hours before, after and around."""
        anomalies, lag = self.anomalies[scale], max(_LAG_HOURS * slots // 24, 1)
        best = np.r_[: min(_LAGGED_NEIGHBOURS, self.neighbours), self.neighbours : len(anomalies)]
        smooth = uniform_filter1d(anomalies[best], lag)
        lagged = [np.roll(smooth, shift, 1) for shift in (lag // 2 + 1, -(lag // 2 + 1))]
        design = np.concatenate([anomalies, *lagged, uniform_filter1d(anomalies[best], max(slots, 3))])
        for row, series in zip(design, self.series, strict=False):
            row += series.profiles[scale].ravel()
        # Heating answers to cold and not to warmth, so a covariate has a slope on each side of its mean.
        bends = np.abs(design[self.neighbours : len(anomalies)])
        return np.concatenate([design, bends, uniform_filter1d(bends, max(slots // 2, 1))])


def _complete(
    anomalies: Float[np.ndarray, "2 k t"],
    trust: Float[np.ndarray, "k t"],
    correlations: Float[np.ndarray, "k k"],
) -> None:
    """Fills each neighbour's gaps from the others that record then. The target takes no part."""
    deviations = np.sqrt(np.einsum("skt,skt->sk", anomalies, anomalies) / trust.sum(1))[..., None] + 1e-3
    for row, others in enumerate(correlations * (1 - np.eye(len(trust), dtype=np.float32))):
        gaps = np.flatnonzero(trust[row] < 0.99)
        weights = others**3 / (1.05 - others**2)
        total = weights @ (anomalies[..., gaps] * (trust[:, gaps] > 0.5) / deviations)
        share = (weights * others) @ (trust[:, gaps] > 0.5)
        anomalies[:, row, gaps] += (
            (1 - trust[row, gaps]) * deviations[:, row] * total * np.abs(others).max() ** 2 / (share + 0.1)
        )
