"""Training across hosts. Nothing here runs unless it is asked for."""

import jax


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
