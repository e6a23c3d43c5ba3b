"""Grade answers by comparing their results with the solution's."""
