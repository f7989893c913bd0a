"""The connectors, one to a file. Every file in this folder is found by `attest.connectors.registry`."""
