import dataclasses
import functools
import itertools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from metatsi_jax.maths import fourier
from metatsi_jax.maths.embedding import embed
from metatsi_jax.models.metatsi.curve import Curve, variation_loss
from metatsi_jax.models.metatsi.field import factorised
from metatsi_jax.models.metatsi.mapping import MappingNetwork
from metatsi_jax.models.metatsi.model import MetaTSI1D, MetaTSI2D
from metatsi_jax.models.metatsi.modulation import Modulation, hierarchical_modulations
from metatsi_jax.models.metatsi.settings import PAPER_SIZE, VARIATIONS
from metatsi_jax.tables.instances import episode, pack
from metatsi_jax.tables.tiles import stack

TINY = {"width": 8, "layer_scales": (2.0, 1.0), "scales": (1.0, 3.0), "features": 8, "rank": 4, "code": 4}
MODEL = MetaTSI1D(**TINY, delay=4, points=21, inner_steps=2)
LOCAL = dataclasses.replace(MODEL, clock_days=7, local_hours=(12.0, 48.0), profile_hours=(6.0,))
TIMES = np.linspace(0, 1, 21)


def total_loss(model, params, episodes):
    return sum(model.loss(params, episodes, jax.random.key(0)).values())


jitted_loss = jax.jit(total_loss, static_argnums=0)


@functools.cache
def weights(model):
    rng = np.random.default_rng(0)

    def draw(path, part):
        if path[-1].key.startswith("fixed_"):
            return rng.integers(1, 4, part.shape).astype("float32")
        return rng.normal(0, 0.3, part.shape).astype("float32")

    return jax.tree.map_with_path(draw, jax.eval_shape(model.init, jax.random.key(0)))


def wave(phase=0.0, times=TIMES, sensors=1):
    return 5 + np.sin(6 * times + phase + np.arange(sensors)[:, None])


def batch(*phases):
    return stack([episode(TIMES, wave(phase), wave(phase), (1, 21)) for phase in phases])


def numbered(episodes, *numbers):
    return episodes._replace(inputs=episodes.inputs._replace(instance=np.array(numbers)))


def test_modulations_accumulate_as_in_equation_28():
    rng = np.random.default_rng(0)
    code, kernels, biases = rng.normal(size=3), rng.normal(size=(3, 3, 5)), rng.normal(size=(3, 5))
    shifts = [code @ kernel + bias for kernel, bias in zip(kernels, biases, strict=True)]
    expected = [shifts[0] + shifts[1], shifts[0] + shifts[1] + shifts[2]]
    np.testing.assert_allclose(hierarchical_modulations(code, kernels, biases), expected, atol=1e-5)


def test_a_code_of_zero_starts_with_every_layer_switched_on():
    modulations, _ = Modulation(3, 5).init_with_output(jax.random.key(0), jnp.zeros(4))
    np.testing.assert_array_equal(modulations, np.ones((3, 5)))


def test_the_mapping_network_follows_equations_19_and_21():
    params, code = weights(MODEL)["rows"], np.array([0.3, -1, 0.5, 2])

    def dense(name, inputs):
        return inputs @ params[name]["kernel"] + params[name]["bias"]

    def features(frequencies):
        return fourier.fourier_features(TIMES, frequencies)

    deltas = hierarchical_modulations(code, params["modulation"]["kernel"], params["modulation"]["bias"])
    state, total = np.maximum(dense("entry", features(params["fixed_input_frequencies"])), 0), 0
    for layer, band in enumerate(params["fixed_layer_frequencies"]):
        total += np.maximum(dense(f"taps_{layer}", state), 0)
        state = deltas[layer] * np.sin(dense(f"hidden_{layer}", state) + features(band[None]))
    answer = MappingNetwork(MODEL, 4).apply({"params": params}, TIMES, code)
    np.testing.assert_allclose(answer, total + dense("exit", state), atol=1e-4)


def test_the_factorised_form_is_the_mode_product_of_equation_18():
    rng = np.random.default_rng(0)
    core, rows, columns = rng.normal(size=(3, 4, 1)), rng.normal(size=(6, 3)), rng.normal(size=(2, 4))
    np.testing.assert_allclose(
        factorised(core, rows, columns)[..., 0], rows @ core[..., 0] @ columns.T, atol=1e-5
    )


def test_the_loss_is_the_squared_error_of_the_whole_embedded_matrix():
    model = dataclasses.replace(MODEL, inner_steps=0, variation_weight=0.0)
    coordinates = np.arange(-3, 21) / 20, np.arange(4) / 20, np.zeros(1)
    matrix = model.field.apply({"params": weights(MODEL)}, coordinates, jnp.zeros(4))[0][..., 0]
    series = (wave()[0] - wave().mean()) / wave().std()
    expected = np.nanmean((matrix - embed(np.pad(series, 3, constant_values=np.nan), 4)) ** 2)
    assert jitted_loss(model, weights(MODEL), batch(0)) == pytest.approx(expected, rel=1e-3)


def test_the_meta_gradient_matches_finite_differences_and_is_second_order():
    model = dataclasses.replace(MODEL, inner_rate=1.0, variation_weight=0.0)
    with jax.enable_x64():
        params, episodes = jax.tree.map(lambda part: jnp.asarray(part, float), (weights(MODEL), batch(0, 1)))
        direction = np.random.default_rng(0).normal(size=params["core"].shape)

        def along(step, model=model):
            return total_loss(model, params | {"core": params["core"] + step * direction}, episodes)

        both = jax.jit(jax.value_and_grad(along))
        numerical = float(both(1e-6)[0] - both(-1e-6)[0]) / 2e-6
        first_order = jax.jit(
            jax.grad(functools.partial(along, model=dataclasses.replace(model, first_order=True)))
        )
        assert float(both(0.0)[1]) == pytest.approx(numerical, rel=1e-4)
        assert float(first_order(0.0)) != pytest.approx(numerical, rel=1e-2)


@pytest.mark.parametrize("model", [MODEL, LOCAL], ids=["paper", "local codes"])
def test_a_fill_depends_on_neither_its_batch_nor_its_padding_nor_its_unit(model):
    fill = jax.jit(model.fill)
    padded = pack(TIMES, 100 * wave() + 7, TIMES, (1, 30, 21))
    other = pack(np.array([0.9, 0.13, 0.4]), np.array([[1.0, 8, 2]]), TIMES, (1, 30, 21))
    alone = fill(weights(model), batch(0).inputs)[0]
    np.testing.assert_allclose((fill(weights(model), stack([padded, other]))[0] - 7) / 100, alone, atol=1e-3)


@pytest.mark.parametrize(
    "model", [MODEL, MetaTSI2D(**TINY, delay=4, points=21, sensor_rank=3)], ids=["1d", "2d"]
)
def test_the_continuous_form_passes_through_the_lattice_and_is_lipschitz(model):
    values = wave(sensors=3 if model.name == "metatsi_2d" else 1)
    code, fine = jnp.ones(4), np.linspace(0, 1, 2001)
    curve = np.asarray(jax.jit(model.continuous)(weights(model), code, pack(TIMES, values, fine)))
    lattice = jax.jit(model.decode)(weights(model), code, pack(TIMES, values, TIMES))
    np.testing.assert_allclose(curve[::100], lattice, atol=1e-4)
    # Section 4.3.1: the steepest slope settles as the step shrinks, where a jump's would grow fourfold.
    assert np.abs(np.diff(curve, axis=0)).max() * 4 < 1.2 * np.abs(np.diff(curve[::4], axis=0)).max()


def test_the_mapping_network_is_a_fourier_series_that_its_code_modulates():
    """Section 4.3.2: on whole frequencies, a few harmonics hold the output, and the code sets their sizes."""
    network = MappingNetwork(MODEL, 4, clock_days=7)
    times = np.arange(1024) / 1024
    spectra = [
        np.abs(np.fft.rfft(network.apply({"params": weights(MODEL)["rows"]}, times, code), axis=0))[1:] ** 2
        for code in (jnp.zeros(4), jnp.ones(4))
    ]
    assert all(spectrum[:64].sum() > 0.995 * spectrum.sum() for spectrum in spectra)
    assert np.abs(spectra[0] - spectra[1]).sum() > 0.1 * spectra[0].sum()


def test_the_variation_loss_counts_only_the_span_and_the_sensors_present():
    values = np.array([[0, 1, 3, 50], [9, 0, 9, 0]], float).T
    assert variation_loss(Curve(values, 0 * values, 0.5), np.array([1, 0])) == pytest.approx(1.5)


@pytest.mark.parametrize("name", [name for name in VARIATIONS if name != "first_order"])  # tested above
def test_each_variation_of_table_7_changes_the_loss(name):
    models = MODEL, dataclasses.replace(MODEL, **VARIATIONS[name])
    before, after = (float(jitted_loss(model, weights(model), numbered(batch(0), 0))) for model in models)
    assert np.isfinite(after) and after != pytest.approx(before, rel=1e-4)


def test_without_meta_learning_the_drawn_instances_codes_are_fitted_with_the_weights():
    model = dataclasses.replace(MODEL, meta_learning=False, stored_codes=4)
    gradient = jax.jit(jax.grad(total_loss, 1), static_argnums=0)
    gradients = gradient(model, weights(model), numbered(batch(0, 1), 3, 1))
    assert list(np.any(gradients["codes"], 1)) == [False, True, False, True] and gradients["core"].any()
    assert np.isnan(gradient(model, weights(model), numbered(batch(0, 1), 4, 1))["core"]).any()
    with pytest.raises(ValueError, match="InstanceEpisodes"):
        total_loss(model, weights(model), batch(0))


def test_a_random_start_follows_the_key():
    model = dataclasses.replace(MODEL, random_code=True)
    loss = jax.jit(model.loss)
    first, again, other = (
        loss(weights(model), batch(0), jax.random.key(seed))["error"] for seed in (0, 0, 1)
    )
    assert first == again != other


def test_each_band_has_its_own_range_drawn_from_the_seed():
    model = MetaTSI1D(clock_days=7)
    init = jax.jit(
        lambda key: {name: part for name, part in model.init(key)["rows"].items() if "fixed" in name}
    )
    first, second = init(jax.random.key(0)), init(jax.random.key(1))
    for name, scales in (("input", model.scales), ("layer", model.layer_scales)):
        bands = np.asarray(first[f"fixed_{name}_frequencies"])
        assert bands.all() and (bands != second[f"fixed_{name}_frequencies"]).any(1).all()
        np.testing.assert_allclose(np.sqrt((bands**2).mean(1)), scales, rtol=0.45)


@pytest.mark.parametrize("model", [MODEL, MetaTSI2D(**TINY, clock_days=7, input_features=False)])
def test_a_released_checkpoint_gains_every_frequency_that_it_lacks(model):
    released = {
        name: {key: leaf for key, leaf in part.items() if "fixed" not in key} if name != "core" else part
        for name, part in weights(model).items()
    }
    settings, params = model.migrated(dataclasses.asdict(model) | {"meta_learning": False}, released, 2)
    chex.assert_trees_all_equal_shapes(params, weights(model))
    assert settings["first_order"] and settings["meta_learning"]
    # The first draws of NumPy's seeds 1 and 2, at scales of 2 and 1. The clock rounds both to zero.
    expected = [0, 0] if model.clock_days else [3.2486907, -0.4167578]
    np.testing.assert_allclose(params["rows"]["fixed_layer_frequencies"][:, 0], expected, rtol=1e-6)


def test_the_papers_size_has_five_layers_of_1024_on_2048_features():
    rows = jax.eval_shape(MetaTSI1D(**PAPER_SIZE).init, jax.random.key(0))["rows"]
    assert rows["entry"]["kernel"].shape == (2048, 1024)
    assert rows["modulation"]["kernel"].shape == (6, 128, 1024)


METHODS = {
    "adapt": lambda readings: MODEL.adapt(weights(MODEL), readings),
    "decode": lambda readings: MODEL.decode(weights(MODEL), jnp.ones(4), readings),
    "continuous": lambda readings: MODEL.continuous(weights(MODEL), jnp.ones(4), readings),
    "fill": lambda readings: MODEL.fill(weights(MODEL), stack([readings])),
    "loss": lambda readings: total_loss(MODEL, weights(MODEL), batch(0)._replace(inputs=stack([readings]))),
}


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_each_method_refuses_several_sensors_and_times_out_of_range(method):
    with pytest.raises(ValueError, match="one sensor at a time, not 3"):
        method(pack(TIMES, wave(sensors=3), TIMES))
    for name, times in itertools.product(("times", "queries"), (TIMES + 0.5, TIMES - 0.5, TIMES * np.nan)):
        with pytest.raises(ValueError, match=f"`{name}` must lie between 0 and 1"):
            method(pack(TIMES, wave(), TIMES)._replace(**{name: times}))


@pytest.mark.parametrize("name", ["adapt", "decode", "continuous"])
def test_under_jit_times_out_of_range_give_nan(name):
    answer = jax.jit(METHODS[name])(pack(TIMES, wave(), TIMES)._replace(times=2 * TIMES, queries=2 * TIMES))
    assert np.isnan(answer[-1]).all()


def test_packing_refuses_times_out_of_range():
    with pytest.raises(ValueError, match=r"`times` must lie between 0 and 1, but one is 1\.1"):
        pack(2 * TIMES, wave(), TIMES)


def test_local_codes_need_a_weekly_clock_and_at_most_four_weeks():
    with pytest.raises(ValueError, match="clock_days=7"):
        dataclasses.replace(LOCAL, clock_days=0)
    with pytest.raises(ValueError, match="`days` must lie between 0 and 28"):
        LOCAL.fill(weights(LOCAL), stack([pack(TIMES, wave(), TIMES, days=(35 * TIMES, TIMES))]))
