"""The front door: frames in, filled frames out."""
