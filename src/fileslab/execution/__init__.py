"""Script execution: worker processes, their workspaces and their deadlines."""
