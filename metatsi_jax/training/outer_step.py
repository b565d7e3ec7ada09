"""One outer update (Algorithm 1, line 9), averaged across devices."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import chex
import jax
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.training.trainable import LossTerms, Params, Trainable


@dataclasses.dataclass(frozen=True)
class Schedule:
    """Everything that decides a run's result, apart from the model and the data.

    Args:
        steps: The number of updates.
        batch_size: Episodes in each update, across all devices.
        learning_rate: The peak rate. It warms up briefly, then falls in a straight line to zero.
        optimiser: "adam", or "muon", which orthogonalises the updates of dense kernels.
        weight_decay: Decoupled weight decay.
        seed: Seeds the starting weights, the batches and the loss's keys.
    """

    steps: int = 1000
    batch_size: int = 8
    learning_rate: float = 2e-3
    optimiser: str = "adam"
    weight_decay: float = 0.0
    seed: int = 0


class TrainState(NamedTuple):
    params: Params
    optimiser: optax.OptState


class StepInfo(NamedTuple):
    loss: Float[Array, ""]
    terms: LossTerms
    gradient_norm: Float[Array, ""]


def make_optimiser(schedule: Schedule) -> optax.GradientTransformation:
    """Clipped gradients at the schedule's rate. Arrays whose names start with `fixed_` never change."""
    peak, warmup = schedule.learning_rate, min(schedule.steps // 20, 200)
    rise = optax.linear_schedule(peak / 10, peak, warmup)
    rate = optax.join_schedules([rise, optax.linear_schedule(peak, 0, schedule.steps - warmup)], [warmup])
    if schedule.optimiser == "adam":
        update = optax.adamw(rate, b2=0.99, weight_decay=schedule.weight_decay)
    elif schedule.optimiser == "muon":
        update = optax.contrib.muon(
            rate,
            adam_b2=0.99,
            weight_decay=schedule.weight_decay,
            consistent_rms=0.2,
            muon_weight_dimension_numbers=_kernel_axes,
        )
    else:
        raise ValueError(f"unknown optimiser {schedule.optimiser!r}; choose adam or muon")
    parts = {"learned": optax.chain(optax.clip_by_global_norm(1.0), update), "fixed": optax.set_to_zero()}
    return optax.partition(parts, _roles)  # type: ignore[arg-type]


def learned_leaves(params: Params) -> list[Array]:
    """The arrays that training changes, in the order of the optimiser's state."""
    roles = jax.tree.leaves(_roles(params))
    return [leaf for leaf, role in zip(jax.tree.leaves(params), roles, strict=True) if role == "learned"]


def _roles(params: Params) -> Params:
    return jax.tree.map_with_path(
        lambda path, _: "fixed" if _name(path).startswith("fixed_") else "learned", params
    )


def _kernel_axes(params: Params) -> Params:
    """Muon takes the matrices, stacked or not, that are named kernels or have no name. Adam has the rest."""

    def axes(path: jax.tree_util.KeyPath, leaf: Array) -> optax.contrib.MuonDimensionNumbers | None:
        is_kernel = leaf.ndim >= 2 and (_name(path) or "kernel").endswith("kernel")
        return optax.contrib.MuonDimensionNumbers(-2, -1) if is_kernel else None

    return jax.tree.map_with_path(axes, params)


def _name(path: jax.tree_util.KeyPath) -> str:
    """A leaf's own key, or nothing for an entry of a list."""
    name = jax.tree_util.keystr(path[-1:], simple=True)
    return "" if name.isdecimal() else name


def build_outer_step(
    model: Trainable, optimiser: optax.GradientTransformation, devices: Sequence[jax.Device] | None = None
) -> Callable[[TrainState, Episodes, PRNGKeyArray], tuple[TrainState, StepInfo]]:
    """A step on a whole batch. One host uses as many of its devices as divide the batch evenly.

    Several hosts each pass the same batch, and use all their devices on their own share of it.
    """
    available, hosts = list(devices or jax.local_devices()), jax.process_count()

    def device_step(state: TrainState, episodes: Episodes, key: PRNGKeyArray) -> tuple[TrainState, StepInfo]:
        def total(params: Params) -> tuple[Array | int, LossTerms]:
            terms = model.loss(params, episodes, jax.random.fold_in(key, jax.lax.axis_index("devices")))
            return sum(terms.values()), terms

        (loss, terms), gradients = jax.lax.pmean(
            jax.value_and_grad(total, has_aux=True)(state.params), "devices"
        )
        updates, optimiser_state = optimiser.update(gradients, state.optimiser, state.params)
        params = optax.apply_updates(state.params, updates)
        return TrainState(params, optimiser_state), StepInfo(loss, terms, optax.tree.norm(gradients))

    @functools.cache
    def pmapped(count: int) -> Callable:
        chosen = available[:count] if hosts == 1 else None
        return jax.pmap(device_step, "devices", in_axes=(None, 0, None), out_axes=None, devices=chosen)

    @functools.cache
    def replicated(count: int) -> jax.NamedSharding:
        """How a step returns its state. The first step gets it so too, or the second would compile again."""
        return jax.NamedSharding(jax.sharding.Mesh(np.array(available[:count]), ("devices",)), jax.P())

    def outer_step(state: TrainState, episodes: Episodes, key: PRNGKeyArray) -> tuple[TrainState, StepInfo]:
        chex.assert_equal_shape_prefix(jax.tree.leaves(episodes), 1)
        size = len(jax.tree.leaves(episodes)[0])
        if hosts > 1 and size % jax.device_count():
            raise ValueError(f"a batch of {size} does not divide among {jax.device_count()} devices")
        count = max(count for count in range(1, len(available) + 1) if size // hosts % count == 0)
        if hosts == 1 and getattr(jax.tree.leaves(state)[0], "sharding", None) != replicated(count):
            state = jax.device_put(state, replicated(count))
        shares = jax.tree.map(lambda part: part.reshape(hosts, count, -1, *part.shape[1:]), episodes)
        return pmapped(count)(state, jax.tree.map(lambda part: part[jax.process_index()], shares), key)

    return outer_step
