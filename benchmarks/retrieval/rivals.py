"""What Attest is measured against: stored factors behind Webdis, and a stock DRF view. Each ends with the site."""

import json
import subprocess
import sys
from collections.abc import Iterable, Mapping
from urllib.parse import quote

import redis

from tests.services import Process, Redis, Site, free_port


def start_webdis(site: Site, factors: Mapping[str, float]) -> str:
    """Serves the factors with Debian's settings, on free loopback ports. Returns the URL."""
    store = Redis()
    site.processes.append(store)
    with redis.Redis.from_url(store.url) as connection:
        connection.mset(factors)

    port = free_port()
    settings = {
        "redis_host": "127.0.0.1",
        "redis_port": store.port,
        "http_host": "127.0.0.1",
        "http_port": port,
        "threads": 2,
        "verbosity": 3,
        "logfile": str(site.folder / "webdis.log"),
    }
    settings_file = site.folder / "webdis.json"
    settings_file.write_text(json.dumps(settings))

    site.processes.append(Process("webdis", settings_file, port=port))
    return f"http://127.0.0.1:{port}/"


def encode_mget(keys: Iterable[str]) -> bytes:
    """Returns the body that asks Webdis for these keys."""
    quoted_keys = [quote(key, safe="") for key in keys]
    return "/".join(["MGET", *quoted_keys]).encode()


def start_stock_view(site: Site) -> str:
    """Serves the view on one thread, which is its fastest. Returns the URL."""
    port = free_port()
    options = ["--interface=wsgi", "--host=127.0.0.1", f"--port={port}", "--blocking-threads=1"]
    command = [sys.executable, "-m", "granian", *options, "benchmarks.retrieval.stock:application"]
    site.processes.append(Process(*command, port=port, env=site.env, stdout=subprocess.DEVNULL))
    return f"http://127.0.0.1:{port}/api/v1/factors"
