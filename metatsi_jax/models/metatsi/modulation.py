"""From an instance's code to each layer's modulation (Eq. 28)."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float


def hierarchical_modulations(
    code: Float[Array, " code"],
    weights: Float[Array, "layers+1 code width"],
    biases: Float[Array, "layers+1 width"],
) -> Float[Array, "layers width"]:
    """Eq. 28: δ⁽ˡ⁾ = δ⁽ˡ⁻¹⁾ + W⁽ˡ⁾φ + b⁽ˡ⁾, for l = 1..L."""
    return jnp.cumsum(code @ weights + biases, 0)[1:]


class Modulation(nn.Module):
    """The linear hypernetwork. At first a code of zero gives δ = 1, which leaves each layer as it is."""

    layers: int
    width: int
    hierarchical: bool = True

    @nn.compact
    def __call__(self, code: Float[Array, " code"]) -> Float[Array, "layers width"]:
        if not self.hierarchical:
            return jnp.broadcast_to(nn.Dense(self.width)(code), (self.layers, self.width))
        shape = (self.layers + 1, len(code), self.width)
        weights = self.param("kernel", nn.initializers.lecun_normal(batch_axis=0), shape)
        biases = self.param("bias", lambda _: jnp.zeros((self.layers + 1, self.width)).at[0].set(1))
        return hierarchical_modulations(code, weights, biases)
