"""The methods that MetaTSI is compared with. Each takes arrays, with NaN in the gaps."""
