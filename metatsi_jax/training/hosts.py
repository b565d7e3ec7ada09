"""Training across hosts. Nothing here runs unless it is asked for."""

import jax
import numpy as np


def join_hosts(coordinator: str, hosts: int, host: int) -> None:
    """Makes `train` share each batch among the hosts. Call it on each, before any other JAX work.

    Args:
        coordinator: Host 0's ADDRESS:PORT. It listens on that address alone.
        hosts: How many hosts take part.
        host: This host's number, from 0.
    """
    jax.distributed.initialize(
        coordinator, hosts, host, coordinator_bind_address=coordinator, cluster_detection_method="deactivate"
    )
    # CPU hosts connect at their first sum, and wait only briefly for each other. Now they are in step;
    # after a long compilation they may not be.
    connect = jax.pmap(lambda ones: jax.lax.psum(ones, "devices"), "devices")
    jax.block_until_ready(connect(np.ones(jax.local_device_count())))
