"""Reads CSV, xlsx and JSON: `files.read_table` makes a table, and `listings.list_documents` its records."""
