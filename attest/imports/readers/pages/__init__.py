"""Reads Markdown, reStructuredText and AsciiDoc pages. `folders.read_folder` makes a folder's records."""
