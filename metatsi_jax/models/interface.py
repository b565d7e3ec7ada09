"""What the trainer, the checkpoints and the front door ask of a learned model."""

from typing import Any, ClassVar, NamedTuple, Protocol

from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

Params = Any


class Episodes(NamedTuple):
    """A batch of tasks: what the model sees, and the values that it is then scored on.

    `targets` are in the units of the inputs. `weights` is zero where there is no target.
    """

    inputs: Any
    targets: Float[ArrayLike, "batch ..."]
    weights: Float[ArrayLike, "batch ..."]


class Model(Protocol):
    """A frozen dataclass of settings, with pure methods."""

    name: ClassVar[str]

    def init(self, key: PRNGKeyArray) -> Params:
        """Draws the weights that all cities share."""

    def fill(self, params: Params, inputs: Any) -> Float[Array, "batch ..."]:
        """Adapts to each instance's readings, and answers in the shape of `Episodes.targets`."""

    def loss(self, params: Params, episodes: Episodes) -> Float[Array, ""]:
        """The outer loss: a mean over the batch."""
