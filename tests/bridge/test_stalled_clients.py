"""`attest serve` with clients that stop halfway, and when it is told to stop."""

import signal
import time
from contextlib import ExitStack

import httpx
import psycopg

from tests.bridge.clients import read_status, read_to_end, send
from tests.conftest import POSTGRES
from tests.services import wait_until

# With these, each download is larger than the buffers on its way.
DOCUMENTS = 12_000
LONG_URL = "https://wiki.example.org/" + "a" * 1_000


def count_connections(site):
    with psycopg.connect(POSTGRES) as database:
        return database.execute("SELECT count(*) FROM pg_stat_activity WHERE datname = %s", [site.database]).fetchone()[
            0
        ]


def test_stalled_uploads_and_downloads_hold_up_nobody(site):
    rows = [f"page-{number},{LONG_URL}/{number}" for number in range(DOCUMENTS)]
    (site.folder / "register.csv").write_text("\n".join(["id,url", *rows]))
    site.run("import", site.folder / "register.csv")
    bearer = {"Authorization": f"Bearer {site.token('factors:read', 'history:read')}"}
    site.serve()
    port = site.server.port

    with site.signed_in() as admin:
        with ExitStack() as stalled:
            session = {"Cookie": f"sessionid={admin.cookies['sessionid']}"}
            for _ in range(50):
                stalled.enter_context(send(port, "POST /sign-in", {"Content-Length": 100}, b"email="))
                stalled.enter_context(send(port, "POST /sources/upload", {"Content-Length": 2**25} | session, b"--"))

            downloads = []
            for path in ["/api/v1/exports/register?format=jsonl"] * 12 + ["/api/v1/snapshot"] * 8:
                downloads.append(stalled.enter_context(send(port, f"GET {path}", bearer | {"Connection": "close"})))
            assert {read_status(download) for download in downloads} == {200}

            for path in ("/", "/documents", "/static/attest.css", "/readyz", "/healthz"):
                assert admin.get(path, timeout=20).status_code == 200
            assert admin.post("/api/v1/factors", json={"ids": ["page-1"]}, headers=bearer).json()["unknown"] == []
            assert len(admin.get("/api/v1/snapshot", headers=bearer).json()["documents"]) == DOCUMENTS
            assert admin.get("/api/v1/exports/register", headers=bearer).text.count(LONG_URL) == DOCUMENTS

            # A reader who comes back gets the rest.
            assert read_to_end(downloads[0]).endswith(b"\r\n0\r\n\r\n")
            connections_while_stalled = count_connections(site) if POSTGRES else None

        if POSTGRES:
            wait_until(lambda: count_connections(site) <= connections_while_stalled - 11)
    assert "Traceback" not in site.log


def test_sigterm_lets_a_request_finish_and_ends_the_server_cleanly(site):
    bearer = {"Authorization": f"Bearer {site.token('documents:write')}"}
    body = b'{"documents": [{"id": "handbook"}]}'
    with httpx.Client(base_url=site.serve(), timeout=60) as idle:
        idle.get("/readyz").raise_for_status()
        headers = bearer | {"Content-Length": len(body)}
        with send(site.server.port, "POST /api/v1/documents/bulk", headers, body[:5]) as client:
            time.sleep(0.3)
            site.server.popen.send_signal(signal.SIGTERM)
            time.sleep(0.5)
            client.sendall(body[5:])
            assert read_status(client) == 200
        assert site.server.popen.wait(8) == 0
    assert "Traceback" not in site.log
