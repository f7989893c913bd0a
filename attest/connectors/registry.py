"""Finds the connectors. Their files load at first use, so a command that syncs nothing does not pay for them."""

import functools
import importlib
import pkgutil
from typing import TypeVar

from django.core.exceptions import ImproperlyConfigured

from attest.connectors import kinds
from attest.connectors.base import Connector
from attest.core.errors import NotFound

ConnectorClass = TypeVar("ConnectorClass", bound=type[Connector])

_connectors: dict[str, type[Connector]] = {}


def register(connector: ConnectorClass) -> ConnectorClass:
    """A class decorator that offers the connector to admins."""
    if connector.kind in _connectors:
        raise ImproperlyConfigured(f"Two connectors have the kind {connector.kind!r}.")
    _connectors[connector.kind] = connector
    return connector


def list_connectors() -> list[type[Connector]]:
    """In the order in which they are offered."""
    _import_kinds()
    return sorted(_connectors.values(), key=lambda connector: (connector.position, connector.label))


def find_connector(kind: str) -> type[Connector] | None:
    _import_kinds()
    return _connectors.get(kind)


def get_connector(kind: str) -> type[Connector]:
    connector = find_connector(kind)
    if connector is None:
        raise NotFound(f"This installation has no connector of the kind {kind!r}.")
    return connector


def get_label(kind: str) -> str:
    """A source can outlive its connector's file, and must still be shown so that it can be removed."""
    connector = find_connector(kind)
    if connector is None:
        return kind
    return connector.label


@functools.cache
def _import_kinds() -> None:
    for module in pkgutil.iter_modules(kinds.__path__):
        importlib.import_module(f"{kinds.__name__}.{module.name}")
