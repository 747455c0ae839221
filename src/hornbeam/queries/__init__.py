"""The questions that can be asked of a network, one module each."""
