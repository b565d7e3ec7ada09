"""Launchers: the paper's experiments, pretraining and benchmarks."""
