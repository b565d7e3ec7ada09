"""A sensor's steps from its predictors' steps, fitted on the whole span."""

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.models.city.span.table import LOG_OFFSET, Days, edge_distances, weekly_profile

_PARTS_OF_DAY = 6
_DRIFT_DAYS = 14
_DRIFT_SHARE = 0.9  # of each fortnight's mean that is set aside, so that a drift cannot bend the slopes
_RIDGE, _RIDGE_DAYS = 0.01, 2.0  # relative to a feature's energy: always, and over the days recorded
_PART_RIDGE, _PART_RIDGE_DAYS = 0.15, 40.0


def regress(
    design: Float[np.ndarray, "f d p"],
    scores: Days,
    observed: Bool[np.ndarray, "d p"],
    weekday: Int[np.ndarray, " d"],
    prior: Float[np.ndarray, " f"],
) -> Days:
    """A ridge regression on departures from the weekly profile. Its fit leaves the sensor's profile out.

    The slopes are shrunk to the `prior`, and vary a little with the time of day.
    """
    if not len(design):
        return np.zeros_like(scores)
    days = np.flatnonzero(observed.any(1))
    seen = observed[days].astype(np.float32)
    rows = np.concatenate([design[:, days], scores[None, days]])
    rows -= weekly_profile(rows, observed[days], weekday[days])
    rows *= seen
    starts = np.flatnonzero(np.diff(days // _DRIFT_DAYS, prepend=-1))
    means = np.add.reduceat(rows @ np.ones(seen.shape[1], np.float32), starts, 1) / np.add.reduceat(
        seen.sum(1), starts
    )
    rows -= np.repeat(_DRIFT_SHARE * means, np.diff(starts, append=len(days)), 1)[..., None] * seen

    edges = np.unique(np.linspace(0, seen.shape[1], _PARTS_OF_DAY + 1).astype(int))
    parts = list(map(slice, edges[:-1], edges[1:]))
    flat = (rows[..., part].reshape(len(rows), -1) for part in parts)
    products = np.stack([each @ each.T for each in flat]).astype(float)
    evidence = min(len(days), seen.sum() / min(seen.shape[1], 6))
    slopes = _ridge(products.sum(0), prior, _RIDGE + _RIDGE_DAYS / evidence * (1 + 5 * (seen.shape[1] < 6)))
    fit = np.empty_like(scores)
    for part, product in zip(parts, products, strict=True):
        own = (
            slopes if len(parts) == 1 else _ridge(product, slopes, _PART_RIDGE + _PART_RIDGE_DAYS / evidence)
        )
        fit[:, part] = np.tensordot(own.astype(np.float32), design[..., part], 1)
    return fit


def proportion(
    heights: Days, reference: Days, observed: Bool[np.ndarray, "d p"], weekday: Int[np.ndarray, " d"]
) -> Days:
    """Day-of-year factoring: the reference, times the sensor's share of it at that time of the week."""
    offset = LOG_OFFSET * heights[observed].mean()
    reference = reference + LOG_OFFSET * reference[observed].mean()
    own, theirs = weekly_profile(np.stack([heights + offset, reference]), observed, weekday)
    return np.maximum(reference * own / theirs - offset, 0)


def carried_in(
    misses: Float[np.ndarray, " t"], observed: Bool[np.ndarray, " t"], steps: Int[np.ndarray, " m"]
) -> tuple[Float[np.ndarray, " m"], Float[np.ndarray, " m"]]:
    """The expected miss at these steps, from those at their gaps' edges, and the weight that those have.

    The misses are taken for noise plus a first-order autoregression, fitted at lags of one and three steps.
    """
    misses = misses * observed
    variance, near, far = (
        misses[lag:]
        @ misses[: len(misses) - lag]
        / ((observed[lag:] & observed[: len(misses) - lag]).sum() + 1)
        for lag in np.minimum((0, 1, 3), len(misses))
    )
    memory = np.sqrt(np.clip(far / (abs(near) + 1e-9), 0.05, 0.995))
    lasting = np.clip(near / memory / (variance + 1e-9), 0, 0.999)
    back, on = (each[steps] for each in edge_distances(observed))
    # An end of the table has no reading to carry in.
    before, after = lasting * np.exp(np.maximum(np.log(memory) * np.stack([back, on]), -20))
    before, after = before * (back <= steps), after * (steps + on < len(misses))
    between = before * after / (lasting + 1e-9)
    weights = np.stack([before - between * after, after - between * before]) / (1 - between**2)
    edges = misses.take(np.stack([steps - back, steps + on]), mode="clip")
    return (weights * edges).sum(0), weights.sum(0)


def _ridge(
    products: Float[np.ndarray, "f+1 f+1"], prior: Float[np.ndarray, " f"], ridge: float
) -> Float[np.ndarray, " f"]:
    gram, moment = products[:-1, :-1], products[:-1, -1]
    penalty = ridge * (np.diag(gram) + 0.1 * np.diag(gram).mean()) + 1e-3
    return prior + np.linalg.solve(gram + np.diag(penalty), moment - gram @ prior)
