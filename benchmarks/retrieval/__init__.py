"""The load generator for the retriever API, and the rivals to that API."""
