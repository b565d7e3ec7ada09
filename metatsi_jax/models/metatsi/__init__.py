"""MetaTSI-1D and MetaTSI-2D, as in section 4 of the paper."""
