"""What one web worker gives its clients. docs/reference/operating.md explains these figures."""

# Each of these threads may hold a database connection.
PAGE_THREADS = 8
RETRIEVER_THREADS = 4
EXPORT_THREADS = 24

# How long a thread without work keeps its connection, and how long the one does that will take the next request.
IDLE_CONNECTION_SECONDS = 1
LAST_IDLE_CONNECTION_SECONDS = 30

# How long a client may send nothing of its body, or read nothing of a download.
STALL_SECONDS = 60

# A longer body goes to a temporary file.
BODY_BYTES_IN_MEMORY = 64 * 1024
# The most that those files hold together, for clients that are not known to have a token or the right to upload.
ANONYMOUS_BYTES_ON_DISK = 256 * 1024 * 1024
