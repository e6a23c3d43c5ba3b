"""Infers the constraints that the real data satisfies."""
