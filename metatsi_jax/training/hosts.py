"""Training across hosts. Nothing here runs unless it is asked for."""

import jax


def join_hosts(coordinator: str, hosts: int, host: int) -> None:
    """Makes `train` share each batch among the hosts. Call it on each, before any other JAX work.

    `coordinator` is host 0's ADDRESS:PORT, and it listens on that address alone.
    """
    jax.distributed.initialize(
        coordinator, hosts, host, coordinator_bind_address=coordinator, cluster_detection_method="deactivate"
    )
