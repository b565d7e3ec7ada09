"""One ml_collections config for each launcher in `experiments`."""
