"""Numba functions on plain arrays. They allocate nothing, and import nothing from the rest of the package."""
