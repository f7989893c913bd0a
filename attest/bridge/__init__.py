"""Runs Django behind Granian's RSGI interface.

The event loop does all the waiting for clients: it receives a body before Django sees the request, and sends a response
after Django has made it. So a slow client holds none of the threads that answer requests.

Django's own ASGI handler would not do. It takes a thread and a database connection for each request without limit,
receives a body of any size, and reads a streamed export into memory.
"""
