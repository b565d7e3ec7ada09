"""Learned models and baselines. They take arrays and know nothing of pandas or files."""
