"""Read a course: its directory layout, settings and scripts."""
