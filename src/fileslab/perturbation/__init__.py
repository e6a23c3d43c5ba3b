"""Perturbations that must not change results: row order, datasets, sizes, clock and platform."""
