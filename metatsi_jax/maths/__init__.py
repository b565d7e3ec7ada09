"""Pure functions on arrays: the paper's equations and the numerical tools that they need."""
