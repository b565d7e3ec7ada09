import jax
import numpy as np
import pytest

from metatsi_jax.maths import fourier


def test_the_fast_sine_and_two_derivatives_match_numpy():
    angles = np.linspace(-30, 30, 2001, dtype="float32")
    slope = jax.grad(fourier.sine)
    answers = [jax.jit(jax.vmap(each))(angles) for each in (fourier.sine, slope, jax.grad(slope))]
    np.testing.assert_allclose(answers, [np.sin(angles), np.cos(angles), -np.sin(angles)], atol=1e-5)


def test_features_are_concatenated_as_in_equation_20():
    frequencies, times = fourier.draw_frequencies(0, (0.1, 5), 12), np.linspace(0, 1, 7)
    expected = [wave(2 * np.pi * np.outer(times, band)) for band in frequencies for wave in (np.sin, np.cos)]
    np.testing.assert_allclose(fourier.fourier_features(times, frequencies), np.hstack(expected), atol=2e-5)


def test_frequencies_have_their_scales_and_never_change():
    frequencies = fourier.draw_frequencies(0, (1, 50), 4000)
    np.testing.assert_allclose(frequencies.std(1), [1, 50], rtol=0.05)
    assert frequencies[0, 0] == pytest.approx(1.764052345967664)  # saved weights depend on it


def test_features_must_share_evenly():
    with pytest.raises(ValueError, match="pairs"):
        fourier.draw_frequencies(0, (1, 2, 3), 16)


def test_clock_features_repeat_weekly_and_half_of_them_daily():
    frequencies = fourier.on_the_clock(np.array([[35.3, 8.1, -19.6, 44.8, 4.0, -0.7]]), 7)
    now, tomorrow, next_week = fourier.fourier_features(np.array([0.1, 0.1 + 1 / 7, 1.1]), frequencies)
    np.testing.assert_allclose(next_week, now, atol=1e-4)
    np.testing.assert_allclose(tomorrow[::2], now[::2], atol=1e-4)


@pytest.mark.parametrize("days", [1, 7, 30])
def test_the_clock_keeps_every_frequency_within_a_factor_of_two(days):
    per_week = fourier.draw_frequencies(jax.random.key(0), (0.01, 0.1, 1, 5, 100), 1000)
    ratios = fourier.on_the_clock(per_week, days) / (per_week / 7 * days)
    assert ((ratios > 0.5) & (ratios <= 2)).all()
