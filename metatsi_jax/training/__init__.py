"""The outer loop and its checkpoints, for any model."""
