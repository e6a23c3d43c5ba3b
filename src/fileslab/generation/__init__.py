"""Generation, loading and shrinking of small database instances that resemble the real data."""
