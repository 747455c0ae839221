"""Readers of networks of functions. `hornbeam.load` finds them by name."""
