"""Format reports for a terminal."""
