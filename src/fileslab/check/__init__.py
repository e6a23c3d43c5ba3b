"""Compare outputs with goldens and pages, and apply the resulting fixes."""
