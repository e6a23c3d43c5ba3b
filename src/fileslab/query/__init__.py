"""Runs a learner's ad hoc queries at a position in a script, and rolls back their effects."""
