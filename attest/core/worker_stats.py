"""This web worker's figures for /metrics. Only the event loop changes them."""

requests_taken = 0
