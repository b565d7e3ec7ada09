"""Products and inverses for ridge solves, at full float32 precision on every device."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def exact_matmul(left: Float[Array, "... i j"], right: Float[Array, "... j k"]) -> Float[Array, "... i k"]:
    """A product that a TPU's bfloat16 or a GPU's TF32 default may not round.

    Args:
        left: A matrix, or a stack of them.
        right: The matrix or stack to multiply it by.
    """
    return jnp.matmul(left, right, precision=jax.lax.Precision.HIGHEST)


def gram(rows: Float[Array, "n t"]) -> Float[Array, "n n"]:
    """The inner product of every pair of rows.

    Args:
        rows: One vector per row.
    """
    return exact_matmul(rows, rows.T)


@jax.custom_jvp
def positive_inverse(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    """The inverse of one positive definite matrix.

    Args:
        matrix: A symmetric matrix. One that is not positive definite gives NaN.
    """
    return jax.scipy.linalg.cho_solve(jax.scipy.linalg.cho_factor(matrix), jnp.eye(len(matrix)))


@positive_inverse.defjvp
def _positive_inverse_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    inverse = positive_inverse(*primals)
    return inverse, -exact_matmul(inverse, exact_matmul(tangents[0], inverse))


@jax.custom_jvp
def small_inverses(matrices: Float[Array, "k k batch"]) -> Float[Array, "k k batch"]:
    """The inverses of many small positive definite matrices, by the sweep operator.

    Batched LAPACK calls can hang JAX 0.10 on a CPU, and are slower at this size.

    Args:
        matrices: Symmetric matrices, stacked along the last axis.
    """
    size = len(matrices)

    def sweep(pivot: int, swept: Array) -> Array:
        at_pivot = (jnp.arange(size) == pivot)[:, None]
        row = jnp.where(at_pivot, -1, swept[pivot])
        rest = jnp.where(at_pivot[None] | at_pivot[:, None], 0, swept)
        return rest - row[:, None] * (row / swept[pivot, pivot])

    return -jax.lax.fori_loop(0, size, sweep, matrices)


@small_inverses.defjvp
def _small_inverses_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    inverses = small_inverses(*primals)

    def product(left: Array, right: Array) -> Array:
        return (left[:, :, None] * right).sum(1)

    return inverses, -product(inverses, product(tangents[0], inverses))
