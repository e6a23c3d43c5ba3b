"""Message text for grades and exercises, shared by all front ends."""
