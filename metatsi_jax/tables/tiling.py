"""Cuts a large table into overlapping windows of days and groups of related sensors."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import scipy.linalg
from jaxtyping import Float, Int

from metatsi_jax.tables.scaling import masked_moments
from metatsi_jax.tables.threads import one_blas_thread

MOST_SENSORS = 224
_HALO = 16
_SKETCH_STEPS = 512
_SKETCH_RANK = 48

Indices = Int[np.ndarray, " k"]


class Group(NamedTuple):
    members: Indices  # the sensors that this group fills, in the table's order
    halo: Indices  # related outsiders, which only inform it


class Window(NamedTuple):
    days: Indices
    taper: Float[np.ndarray, " steps"]  # its weight in a blend: falls to zero where another window takes over

    @property
    def steps(self) -> slice:
        start = self.days[0] * len(self.taper) // len(self.days)
        return slice(start, start + len(self.taper))


class Blend:
    """The weighted sums of overlapping windows' answers."""

    def __init__(self, layers: int, sensors: int, steps: int) -> None:
        self.totals, self.weights = np.zeros((layers, sensors, steps)), np.zeros((sensors, steps))

    def add(
        self,
        rows: Indices | slice,
        window: Window,
        answers: Float[np.ndarray, "layers k steps"],
        confidence: Float[np.ndarray, "k steps"] | Float[np.ndarray, "k 1"],
    ) -> None:
        weight = window.taper * confidence
        self.totals[:, rows, window.steps] += answers * weight
        self.weights[rows, window.steps] += weight


def padded_size(size: int) -> int:
    """The next multiple of eight, so that similar tables share a compiled shape."""
    unit = 8 if size > 4 else 4 if size > 1 else 1
    return -(-size // unit) * unit


def padded_days(days: int) -> int:
    """As `padded_size`, but whole weeks need no padding."""
    unit = 1 if days <= 4 else 7 if days <= 56 else 14
    return 10 if 7 < days <= 10 else -(-days // unit) * unit


def windows(days: int, slots: int, longest: int, overlap: int, unit: int = 7) -> list[Window]:
    """The fewest windows of one length, at most `longest` days, that overlap by at least `overlap`.

    That length is a multiple of `unit` if it can be, so that similar tables share a compiled shape.
    """
    count = max(math.ceil((days - overlap) / (longest - overlap)), 1)
    length = min(unit * math.ceil((days + (count - 1) * overlap) / count / unit), longest, days)
    starts = np.linspace(0, days - length, count).round().astype(int)
    shared = np.r_[0, length - np.diff(starts), 0] * slots
    step = np.arange(length * slots) + 0.5
    return [
        Window(start + np.arange(length), _ramp(step, before) * _ramp(step[::-1], after))
        for start, (before, after) in zip(starts, itertools.pairwise(shared), strict=True)
    ]


def _ramp(step: np.ndarray, length: int) -> np.ndarray:
    return np.sin(np.pi / 2 * np.minimum(step / max(length, 1e-9), 1)) ** 2


def outline(table: Float[np.ndarray, "n t"]) -> Float[np.ndarray, "2 n bins"]:
    """The sums and counts of each sensor's standardised readings in a few hundred stretches of time."""
    edges = np.unique(np.linspace(0, table.shape[1], _SKETCH_STEPS, endpoint=False).astype(int))
    sums, counts = result = np.zeros((2, len(table), len(edges)), np.float32)
    for first in range(0, len(table), 64):
        rows = slice(first, first + 64)
        counts[rows] = np.add.reduceat(~np.isnan(table[rows]), edges, 1)
        unit = np.sqrt(counts[rows].sum(1, keepdims=True))
        sums[rows] = np.add.reduceat(_standardised_rows(table[rows]), edges, 1) * unit
    return result


def groups(outlines: Float[np.ndarray, "2 n bins"], most: int = MOST_SENSORS) -> list[Group]:
    """Equal groups of sensors that have readings and move together, whatever the order of the columns."""
    sensors = np.flatnonzero(outlines[1].any(1))
    if len(sensors) <= most:
        return [Group(sensors, sensors[:0])] if len(sensors) else []
    halo, result = min(_HALO, most // 4), []
    with one_blas_thread():
        sketch = _sketch(*outlines[:, sensors])
        for members in _bisect(sketch, np.arange(len(sensors)), math.ceil(len(sensors) / (most - halo))):
            closeness = (sketch @ sketch[members].T).max(1)
            closeness[members] = -np.inf
            result.append(Group(sensors[np.sort(members)], sensors[np.argsort(-closeness)[:halo]]))
    return result


def _standardised_rows(block: Float[np.ndarray, "n t"]) -> Float[np.ndarray, "n t"]:
    """Rows of mean 0 and length 1, with 0 in the gaps: their products are correlations."""
    centred = np.nan_to_num(block - masked_moments(block)[1][:, None], copy=False)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-300)


def _sketch(
    sums: Float[np.ndarray, "k bins"], counts: Float[np.ndarray, "k bins"]
) -> Float[np.ndarray, "k rank"]:
    """A unit vector for each sensor, from how it departs from the city's average."""
    departures = (sums - counts * sums.sum(0) / (counts.sum(0) + 1)) / (counts + 1)
    strength, directions = _leading(departures, min(_SKETCH_RANK, sums.shape[1]))
    sketch = departures @ directions / (np.abs(strength) + 1e-9) ** 0.25
    return sketch / (np.linalg.norm(sketch, axis=1, keepdims=True) + 1e-9)


def _leading(rows: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    size = rows.shape[1]
    return scipy.linalg.eigh(rows.T @ rows, subset_by_index=(size - rank, size - 1))


def _bisect(sketch: Float[np.ndarray, "k rank"], rows: Indices, count: int) -> list[Indices]:
    if count == 1:
        return [rows]
    centred = sketch[rows] - sketch[rows].mean(0)
    place = centred @ _leading(centred, 1)[1][:, 0]
    ordered = rows[np.argsort(place * np.sign((place**3).sum()))]
    cut = len(rows) * (count // 2) // count
    return _bisect(sketch, ordered[:cut], count // 2) + _bisect(sketch, ordered[cut:], count - count // 2)
