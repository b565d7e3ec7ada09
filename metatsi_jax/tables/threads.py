"""BLAS's own threads only compete with XLA's, and with each other on small matrices."""

import functools
from contextlib import AbstractContextManager

from threadpoolctl import ThreadpoolController

_controller = functools.cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager:
    return _controller().limit(limits=1)
