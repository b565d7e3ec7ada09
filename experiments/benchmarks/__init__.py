"""The parts of the benchmark. Each returns its raw results and its Markdown tables."""
