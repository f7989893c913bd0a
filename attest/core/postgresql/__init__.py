"""Django's PostgreSQL backend, for a server that may freeze or run out of connections, and writers that may stop."""
