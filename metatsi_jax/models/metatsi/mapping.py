"""The frequency-decomposed mapping network (Eq. 19 and 21)."""

import flax.linen as nn
import jax
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.maths import fourier
from metatsi_jax.models.metatsi.modulation import Modulation
from metatsi_jax.models.metatsi.settings import Settings

# The first hidden state and each later layer's Fourier features: all that no code changes.
Encoding = tuple[Float[Array, "k width"], list[Float[Array, "k width"]]]


class MappingNetwork(nn.Module):
    """Φ_θ for one axis: coordinates and a code to `outputs` factors."""

    settings: Settings
    outputs: int
    clock_days: int = 0

    def setup(self) -> None:
        width, layers = self.settings.width, len(self.settings.layer_scales)
        small = nn.initializers.variance_scaling(1 / (layers + 1), "fan_in", "normal")
        self.entry = nn.Dense(width)
        self.hidden = [nn.Dense(width) for _ in range(layers)]
        self.taps = [nn.Dense(self.outputs, kernel_init=small) for _ in range(layers)]
        self.exit = nn.Dense(self.outputs, kernel_init=small)
        self.modulation = Modulation(layers, width, self.settings.hierarchical)
        if self.settings.input_features:
            self.input_frequencies = self._frequencies("input", self.settings.scales, self.settings.features)
        self.layer_frequencies = self._frequencies("layer", self.settings.layer_scales, layers * width)

    def _frequencies(self, name: str, scales: tuple[float, ...], features: int) -> Float[Array, "scales f"]:
        """Drawn with the weights and saved with them. The optimiser leaves `fixed_` parameters alone."""

        def draw(key: PRNGKeyArray) -> Array:
            frequencies = fourier.draw_frequencies(key, scales, features)
            return fourier.on_the_clock(frequencies, self.clock_days) if self.clock_days else frequencies

        return jax.lax.stop_gradient(self.param(f"fixed_{name}_frequencies", draw))

    def __call__(
        self, coordinates: Float[Array, " k"], code: Float[Array, " code"]
    ) -> Float[Array, "k outputs"]:
        return self.decode(self.encode(coordinates), code)

    def encode(self, coordinates: Float[Array, " k"]) -> Encoding:
        """Eq. 19, first line: h⁽¹⁾ = ReLU(W γ(τ) + b)."""
        inputs = coordinates[:, None]
        if self.settings.input_features:
            inputs = fourier.fourier_features(coordinates, self.input_frequencies)
        bands = [fourier.fourier_features(coordinates, band[None]) for band in self.layer_frequencies]
        return nn.relu(self.entry(inputs)), bands

    def decode(self, encoding: Encoding, code: Float[Array, " code"]) -> Float[Array, "k outputs"]:
        """Eq. 19: h⁽ˡ⁺¹⁾ = δ⁽ˡ⁾ ⊙ sin(W h⁽ˡ⁾ + b + γ_l(τ)). Eq. 21: the sum of every layer's output."""
        state, bands = encoding
        activation = fourier.sine if self.settings.sine else nn.relu
        outputs = []
        for layer, tap, band, delta in zip(self.hidden, self.taps, bands, self.modulation(code), strict=True):
            outputs.append(nn.relu(tap(state)))
            phase = layer(state) + band
            state = delta * activation(phase) if self.settings.hierarchical else activation(phase + delta)
        return sum(outputs, self.exit(state))
