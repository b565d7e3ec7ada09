"""What the trainer asks of a model."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Protocol

from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.tables.episodes import Episodes

Params = Any
LossTerms = dict[str, Float[Array, ""]]


class Trainable(Protocol):
    """A frozen dataclass of settings, with pure methods."""

    name: ClassVar[str]

    def init(self, key: PRNGKeyArray) -> Params:
        """Draws the weights that all cities share."""

    def fill(self, params: Params, inputs: Any) -> Float[Array, "batch ..."]:
        """Adapts to each instance's readings, and answers in the shape of `Episodes.targets`."""

    def loss(self, params: Params, episodes: Episodes, key: PRNGKeyArray) -> LossTerms:
        """The outer loss as named terms, each a mean over the batch. Training lowers their sum."""


def describe(model: Trainable) -> dict[str, Any]:
    """A model's name and settings, as JSON can hold them."""
    return {"name": model.name, **dataclasses.asdict(model)}  # type: ignore[call-overload]


def from_description(kind: Callable[..., Any], description: Mapping[str, Any]) -> Any:
    """The inverse of `describe`. Settings that are left out take their defaults."""
    return kind(**{key: _tuples(value) for key, value in description.items() if key != "name"})


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
