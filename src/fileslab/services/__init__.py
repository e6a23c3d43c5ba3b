"""The library API that the CLI, web and pytest front ends call. It never prints."""
