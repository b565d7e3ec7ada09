"""The table of named features: what each estimator says about a cell, and the context for weighing it.

To add an estimator, add an entry to `FEATURES`, and its name to a model's `features`.
"""

import dataclasses
import enum
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city import estimators
from metatsi_jax.models.city.channels import compress, log_feature, log_height
from metatsi_jax.models.city.estimators import sum_nearby_times, sum_other_days, take
from metatsi_jax.models.city.kernels import WIDTHS, KernelParameters
from metatsi_jax.models.city.state import Observations, StepState
from metatsi_jax.models.city.tile import Cells, Tile

# The sources of information that `CityModel(without=...)` can remove.
GROUPS = ("times", "nearest", "days", "sensors", "codes", "regressions")
_FARTHEST_STEPS = 2000


class Kind(enum.Enum):
    FILL = "an estimate of the cell's value"
    RESIDUAL = "an estimate of the cell's residual, in units of the noise"
    CONTEXT = "an input to the gates that is not an estimate"


@dataclasses.dataclass(frozen=True)
class Block:
    """What a feature may read about one block of sensors."""

    observations: Observations
    state: StepState
    kernels: KernelParameters
    tile: Tile  # for its calendar

    def around(self, series: Array, width: str) -> Array:
        return sum_nearby_times(series, self.kernels.widths[width])

    @cached_property
    def evidence_around(self) -> Float[Array, "2 n t"]:
        return self.around(self.state.evidence, "minutes")

    def on_like_days(self, series: Cells) -> Cells:
        return estimators.mean_other_days(series, self.tile.active, self.kernels.like_day)

    def at(self, side: str, table: Cells) -> Cells:
        """The table at the nearest reading "before" or "after" each cell."""
        return take(table, getattr(self.observations.nearest, side))

    def joined(self, proposal: Cells | float) -> Cells:
        """The proposal, shifted to meet the readings on either side."""
        return proposal + estimators.straight_line(
            self.observations.values - proposal, self.observations.nearest
        )

    @cached_property
    def bends(self) -> tuple[Cells, Cells]:
        return estimators.edge_bends(self.observations.values, self.observations.nearest)

    @cached_property
    def height(self) -> Cells:
        """The fill above zero, in units of the noise."""
        return jnp.maximum(self.state.fill - self.observations.floor, 0) / self.state.noise

    @cached_property
    def clock_angle(self) -> Float[Array, " t"]:
        return 2 * jnp.pi * (jnp.arange(len(self.tile.active)) % self.tile.slots) / self.tile.slots


class Feature(NamedTuple):
    kind: Kind
    compute: Callable[[Block, Any], Array]  # from a block, and that block's rows of `shared`
    shared: str | None = None  # the part of `CrossSensor` that it needs
    also_reads: tuple[str, ...] = ()  # groups besides its own
    message: str | None = None  # the hidden channel that it passes on


def _weighted_mean(name: str, sums: Callable[[Block, Any], Array], **rest: Any) -> dict[str, Feature]:
    """From (weighted residual, weight) sums: their mean, shrunk to zero, and the log of its evidence."""

    def shrunk(block: Block, shared: Any) -> tuple[Cells, Cells]:
        total, weight = jnp.unstack(sums(block, shared))
        return total, jnp.maximum(weight, 0) + block.kernels.priors[name]

    return {
        name: Feature(Kind.RESIDUAL, lambda *inputs: jnp.divide(*shrunk(*inputs)), **rest),
        f"{name}_evidence": Feature(Kind.CONTEXT, lambda *inputs: 0.4 * jnp.log(shrunk(*inputs)[1]), **rest),
    }


def _nearby_mean(width: str) -> dict[str, Feature]:
    return _weighted_mean(f"times.{width}", lambda b, _: b.around(b.state.evidence, width))


def _day_mean(days: str, around: bool) -> dict[str, Feature]:
    def sums(block: Block, _: None) -> Array:
        evidence = block.evidence_around if around else block.state.evidence
        return sum_other_days(evidence, getattr(block.kernels, f"{days}_day"))

    return _weighted_mean(f"days.{days}{'_around' * around}", sums, also_reads=("times",) * around)


def _neighbour_mean(kind: str, width: str | None = None) -> dict[str, Feature]:
    return _weighted_mean(
        f"sensors.{kind}{'_around' * bool(width)}",
        lambda block, sums: block.around(sums, width) if width else sums,
        shared=f"neighbour_sums.{kind}",
        also_reads=("times",) * bool(width),
    )


def _gain(block: Block, _: None) -> Cells:
    """The residual that a change in the sensor's gain over days would explain."""
    weighted = block.state.weight * block.height
    total, weight = block.around(
        jnp.stack([weighted * block.state.residual, weighted * block.height]), "days"
    )
    return block.height * total / (jnp.maximum(weight, 0) + block.kernels.priors["gain.days"])


def _message(
    group: str, name: str, carry: Callable[[Block, Cells], Cells], suffix: str = ""
) -> dict[str, Feature]:
    feature = Feature(Kind.CONTEXT, lambda block, _: carry(block, block.state.messages[name]), message=name)
    return {f"{group}.message_{name.rpartition('_')[2]}{suffix}": feature}


def _time_message(name: str) -> dict[str, Feature]:
    return _message(
        "times",
        name,
        lambda b, sent: estimators.mean_nearby_times(sent, b.tile.active, b.kernels.widths["hours"]),
    )


def _edge_messages(name: str) -> dict[str, Feature]:
    before = _message("nearest", name, lambda block, sent: block.at("before", sent), "_before")
    return before | _message("nearest", name, lambda block, sent: block.at("after", sent), "_after")


def _neighbour_message(name: str) -> dict[str, Feature]:
    feature = Feature(Kind.CONTEXT, _as_given, f"neighbour_messages.{name}", message=name)
    return {f"sensors.message_{name}": feature}


def _edge(side: str) -> Feature:
    return Feature(Kind.FILL, lambda b, _: b.state.fill + b.at(side, b.observations.values - b.state.fill))


def _jump(block: Block, _: None) -> Cells:
    values = block.observations.values
    return block.state.fill + (block.at("after", values) - block.at("before", values))


def _as_given(_: Block, shared: Cells) -> Cells:
    return shared


def _regression(view: str, compute: Callable[[Block, Cells], Cells] = _as_given, *also_reads: str) -> Feature:
    return Feature(Kind.FILL, compute, f"regressions.{view}", ("sensors", *also_reads))


def _with_habit(block: Block, fit: Cells) -> Cells:
    return fit + block.on_like_days(block.state.completed - fit)


def _code(kind: Kind, compute: Callable[[Block, Cells], Cells], shared: str) -> Feature:
    return Feature(kind, compute, shared, ("sensors",))


def _context(compute: Callable[[Block], Array]) -> Feature:
    return Feature(Kind.CONTEXT, lambda block, _: compute(block))


def _own_miss(block: Block) -> Cells:
    observations, state = block.observations, block.state
    return compress(observations.observed * (observations.values - state.fill) / state.noise)


def _log_distance(steps: Cells) -> Cells:
    return 0.4 * jnp.log(jnp.minimum(steps, _FARTHEST_STEPS)) - 0.5


# Factors and offsets only bring a feature to about unit size. They are part of the checkpoint format.
FEATURES: dict[str, Feature] = {
    # The sensor's nearby times
    "times.smooth": Feature(Kind.FILL, _as_given, "smooth"),
    **{name: feature for width in WIDTHS for name, feature in _nearby_mean(width).items()},
    "times.gain": Feature(Kind.RESIDUAL, _gain),
    **_time_message("times_a"),
    **_time_message("times_b"),
    # The readings on either side of the cell
    "nearest.line": Feature(Kind.FILL, lambda block, _: block.joined(0.0)),
    "nearest.before": _edge("before"),
    "nearest.after": _edge("after"),
    "nearest.bend_before": Feature(Kind.FILL, lambda block, _: block.state.fill + block.bends[0]),
    "nearest.bend_after": Feature(Kind.FILL, lambda block, _: block.state.fill + block.bends[1]),
    "nearest.jump": Feature(Kind.FILL, _jump),
    **_edge_messages("nearest_a"),
    **_edge_messages("nearest_b"),
    **_edge_messages("nearest_c"),
    # The same time, and the times around it, on other days
    "days.usual": Feature(Kind.FILL, _as_given, "usual"),
    "days.usual_joined": Feature(Kind.FILL, Block.joined, "usual", ("nearest",)),
    **_day_mean("any", around=False),
    **_day_mean("any", around=True),
    **_day_mean("like", around=False),
    **_day_mean("like", around=True),
    **_message("days", "days_a", Block.on_like_days),
    **_message("days", "days_b", Block.on_like_days),
    # Most sensors, those of like shape and those of like anomalies: now, nearby and on other days
    "sensors.fill": Feature(Kind.FILL, _as_given, "neighbour_fill"),
    **_neighbour_mean("wide"),
    **_neighbour_mean("shape"),
    **_neighbour_mean("anomaly"),
    **_neighbour_mean("wide", "minutes"),
    **_neighbour_mean("shape", "hours"),
    **_neighbour_mean("anomaly", "instant"),
    **_weighted_mean(
        "sensors.shape_days",
        lambda block, sums: sum_other_days(sums, block.kernels.like_day),
        shared="neighbour_sums.shape",
        also_reads=("days",),
    ),
    **_neighbour_message("shape"),
    **_neighbour_message("wide"),
    **_neighbour_message("anomaly_a"),
    **_neighbour_message("anomaly_b"),
    # The sensor's code on the city's components, and the instant's on the sensors' loadings
    "codes.sensor": _code(Kind.FILL, lambda b, fit: b.state.fill + fit, "sensor_code.fit"),
    "codes.instant": _code(Kind.RESIDUAL, _as_given, "instant_code.fit"),
    "codes.sensor_variance": _code(
        Kind.CONTEXT, lambda b, variance: log_feature(variance / b.state.noise**2), "sensor_code.variance"
    ),
    "codes.instant_variance": _code(
        Kind.CONTEXT, lambda _, variance: log_feature(variance), "instant_code.variance"
    ),
    # Each sensor on all the others
    "regressions.level": _regression("level"),
    "regressions.level_joined": _regression("level", Block.joined, "nearest"),
    "regressions.level_with_habit": _regression("level", _with_habit, "days"),
    "regressions.anomaly": _regression("anomaly"),
    "regressions.anomaly_joined": _regression("anomaly", Block.joined, "nearest"),
    "regressions.quick": _regression("quick"),
    "regressions.lagged": Feature(
        Kind.RESIDUAL, lambda b, fit: fit / b.state.noise, "lagged", ("sensors", "times")
    ),
    # The cell itself, and its place in its gap and in the day
    "cell.observed": _context(lambda block: block.observations.observed),
    "cell.miss": _context(_own_miss),
    "cell.fill": _context(lambda block: 0.5 * block.state.fill),
    "cell.height": _context(lambda block: log_height(block.state.fill, block.observations.floor)),
    "cell.steps_before": _context(lambda block: _log_distance(block.observations.nearest.steps_before)),
    "cell.steps_after": _context(lambda block: _log_distance(block.observations.nearest.steps_after)),
    "cell.progress": _context(lambda block: 2 * block.observations.nearest.progress - 1),
    "cell.clock_sine": _context(lambda block: 0.5 * jnp.sin(block.clock_angle)),
    "cell.clock_cosine": _context(lambda block: 0.5 * jnp.cos(block.clock_angle)),
    "cell.day_off": _context(lambda block: 0.5 * jnp.repeat(block.tile.weekday >= 5, block.tile.slots)),
}


def groups_read_by(name: str) -> set[str]:
    return {name.partition(".")[0], *FEATURES[name].also_reads}
