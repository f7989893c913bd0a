"""A table that comes through the browser: its pages, its preview, and its import in the background."""
