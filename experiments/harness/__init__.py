"""What the launchers of the paper's experiments share."""
