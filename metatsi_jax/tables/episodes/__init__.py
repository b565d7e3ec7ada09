"""Training tasks drawn from real and simulated cities."""
