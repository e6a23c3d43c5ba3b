"""Format check results, grades and outputs for a terminal and for CI."""
