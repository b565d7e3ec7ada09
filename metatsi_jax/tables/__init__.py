"""Files to frames, frames to arrays and back, gap patterns and corpora."""
