"""The database backend. Django finds it by this module's name and its class's."""

import math
import time
from typing import Any, ClassVar

import psycopg
from django.db.backends.postgresql import base

from attest.core import outages
from attest.core.postgresql.watchdog import watchdog

# When the server allows no more connections: how long to wait for one, and how often to ask.
CONNECTION_WAIT_SECONDS = 4
RETRY_SECONDS = 0.2
# For this long after such a refusal, this process keeps no connection between requests.
SHORTAGE_SECONDS = 1


class DatabaseWrapper(base.DatabaseWrapper):
    refused_at: ClassVar[float] = -math.inf

    def get_connection_params(self) -> dict[str, Any]:
        params = super().get_connection_params()
        params["application_name"] = watchdog.sign(params.get("application_name", "attest"))
        return params

    def get_new_connection(self, conn_params: dict[str, Any]) -> psycopg.Connection:
        # Django replaces a connection that fails its health check, which would be a second wait for the same server.
        if watchdog.has_just_given_up():
            raise psycopg.OperationalError("The server has stopped answering.")

        connection = self._connect_when_there_is_room(conn_params)
        watchdog.watch(connection, conn_params, patience=self.settings_dict["PATIENCE_SECONDS"])
        return connection

    def close_if_unusable_or_obsolete(self) -> None:
        if time.monotonic() - self.refused_at < SHORTAGE_SECONDS and not self.in_atomic_block:
            self.close()
        super().close_if_unusable_or_obsolete()

    def _connect_when_there_is_room(self, params: dict[str, Any]) -> psycopg.Connection:
        deadline = time.monotonic() + CONNECTION_WAIT_SECONDS
        while True:
            try:
                connection: psycopg.Connection = super().get_new_connection(params)
            except psycopg.OperationalError as error:
                if not outages.is_out_of_connections(error) or time.monotonic() > deadline:
                    raise
                DatabaseWrapper.refused_at = time.monotonic()
                time.sleep(RETRY_SECONDS)
            else:
                return connection
