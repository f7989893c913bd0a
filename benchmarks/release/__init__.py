"""The parts of the benchmark against the released commit."""
