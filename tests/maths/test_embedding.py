import jax
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from metatsi_jax.maths.embedding import delay_coordinates, embed, unembed


def test_embedding_is_the_hankel_matrix_of_equation_15():
    np.testing.assert_array_equal(embed(np.arange(5), 3), [[0, 1, 2], [1, 2, 3], [2, 3, 4]])


@settings(max_examples=8)
@given(rows=st.integers(1, 9), columns=st.integers(1, 9), seed=st.integers(0, 99))
def test_unembedding_is_the_pseudo_inverse_of_the_duplication_matrix(rows, columns, seed):
    duplication = embed(np.eye(rows + columns - 1), columns).reshape(rows * columns, -1)
    matrix = np.random.default_rng(seed).normal(size=(rows, columns))
    np.testing.assert_allclose(
        jax.jit(unembed)(matrix), np.linalg.pinv(duplication) @ matrix.ravel(), atol=1e-5
    )


def test_unembedding_undoes_embedding_for_several_series_at_once():
    series = np.random.default_rng(0).normal(size=(20, 3))
    np.testing.assert_allclose(unembed(embed(series, 6)), series, atol=1e-6)


def test_the_two_axes_add_up_to_the_embedded_times():
    rows, columns = delay_coordinates(2.0, 0.25, 12, 4)
    np.testing.assert_allclose(rows[:, None] + columns, embed(2 + 0.25 * np.arange(12), 4))
