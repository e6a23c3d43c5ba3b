"""The web front end: server-rendered pages, with JavaScript for editing and polling."""
