"""The retriever API and the client, against stored factors behind Webdis and against a stock DRF view."""

import http.client
import json
import re
import signal
import struct
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from benchmarks.harness import Row, time_action
from benchmarks.register import LARGE_SIZE, USUAL_SIZE, document_id, document_url, write_register
from benchmarks.retrieval import rivals, successor_chain
from benchmarks.retrieval.endpoint import Endpoint, rng, sample_key_lists, serve_register
from benchmarks.retrieval.load import Load, measure_rates, wait_for_result
from scoring.client import Client
from tests.services import Site

CLIENT_CALLS = 3_000
MAX_IDS_PER_REQUEST = 10_000
DAY_SECONDS = 86_400


@dataclass(frozen=True)
class KeyKind:
    name: str
    make_key: Callable[[int], str]  # from a document's number
    max_cost: float  # as a multiple of a plain id's


KEY_KINDS = [
    KeyKind("chunk keys", lambda number: f"{document_id(number)}#c{rng.randrange(1000)}", max_cost=1.5),
    KeyKind("known URLs", document_url, max_cost=1.5),
    KeyKind("URLs with a chunk", lambda number: f"{document_url(number)}#c{rng.randrange(1000)}", max_cost=4),
    KeyKind(
        "URLs spelled anew", lambda number: f"{document_url(number)}/?utm_source={rng.randrange(10**9)}", max_cost=4
    ),
    KeyKind("unknown URLs", lambda number: f"{document_url(number)}/{rng.randrange(10**9)}", max_cost=4),
]


@dataclass(frozen=True)
class Restart:
    seconds: float
    worker_bytes: int


def run(postgres: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        with Site(Path(folder, "usual")) as usual_site, Site(Path(folder, "large")) as large_site:
            usual = serve_register(usual_site)
            webdis_url = rivals.start_webdis(usual_site, _fetch_all_factors(usual))
            id_lists = sample_key_lists(document_id, USUAL_SIZE)
            yield from _compare_rates(usual, webdis_url, id_lists)
            yield _compare_client(usual, webdis_url, id_lists[:CLIENT_CALLS])

            large = serve_register(large_site)
            yield _measure_latency_during_import(large)
            yield from _compare_sizes(large, usual)

        with Site(Path(folder, "workers"), postgres) as site:
            yield _measure_lag_between_workers(site)

    yield from successor_chain.run()


# Against the rivals


def _fetch_all_factors(endpoint: Endpoint) -> dict[str, float]:
    ids = [document_id(number) for number in range(USUAL_SIZE)]
    factors = {}
    for start in range(0, len(ids), MAX_IDS_PER_REQUEST):
        answer = endpoint.ask(ids[start : start + MAX_IDS_PER_REQUEST])
        factors.update(answer["factors"])
    return factors


def _compare_rates(endpoint: Endpoint, webdis_url: str, id_lists: list[list[str]]) -> Iterator[Row]:
    site = endpoint.site
    loads = {
        "ids": endpoint.prepare_load(id_lists),
        "array": endpoint.prepare_load(id_lists, list=True),
        "webdis": Load(webdis_url, "", site.folder, map(rivals.encode_mget, id_lists)),
        "stock": endpoint.prepare_load(id_lists[:5000], url=rivals.start_stock_view(site)),
        "rerank": Load(f"{site.url}/api/v1/rerank", endpoint.token, site.folder, map(_encode_rerank, id_lists[:5000])),
    }
    for kind in KEY_KINDS:
        loads[kind.name] = endpoint.prepare_load(sample_key_lists(kind.make_key, USUAL_SIZE, count=10_000))
    rates = measure_rates(loads)

    yield Row("Factors for 100 ids", rates["ids"], rates["webdis"], "requests/s", "Webdis", "≥ 1, aiming for 2")
    yield Row("The same, as an array", rates["array"], rates["webdis"], "requests/s", "Webdis", "≥ 1, aiming for 2")
    yield Row("Factors for 100 ids", rates["ids"], rates["stock"], "requests/s", "stock DRF view", "≥ 25")
    for kind in KEY_KINDS:
        what = f"Factors for 100 {kind.name}"
        yield Row(what, 1e6 / rates[kind.name], 1e6 / rates["ids"], "µs", "plain ids", f"≤ {kind.max_cost}")
    yield Row("Rerank of 100 results", rates["rerank"], rates["stock"], "requests/s", "stock DRF view", "≥ 8")


def _encode_rerank(ids: list[str]) -> bytes:
    results = [{"id": public_id, "score": 1 - rank / 200} for rank, public_id in enumerate(ids)]
    return json.dumps({"score_kind": "similarity", "results": results}).encode()


def _compare_client(endpoint: Endpoint, webdis_url: str, id_lists: list[list[str]]) -> Row:
    webdis = http.client.HTTPConnection(urlsplit(webdis_url).netloc)
    commands = iter([rivals.encode_mget(ids) for ids in id_lists])

    def ask_webdis() -> None:
        webdis.request("POST", "/", next(commands))
        json.loads(webdis.getresponse().read())

    with Client(endpoint.site.url, endpoint.token) as client:
        client.factors([])
        # Ids arrive as new strings, whose hashes Python has yet to work out.
        new_id_lists = iter(json.loads(json.dumps(id_lists)))
        ours = time_action(lambda: client.factors(next(new_id_lists)), repeats=len(id_lists))
        theirs = time_action(ask_webdis, repeats=len(id_lists))

    return Row("The client, 100 ids", ours * 1e6, theirs * 1e6, "µs", "a round trip to Webdis", "≤ 0.33")


# At ten times the size


def _measure_latency_during_import(endpoint: Endpoint) -> Row:
    """Leaves the site with a register of the large size."""
    load = endpoint.prepare_load(sample_key_lists(document_id, USUAL_SIZE))
    before = load.run(3)
    register = write_register(endpoint.site.folder / "register.csv", LARGE_SIZE)

    wrk = load.start(3600)
    try:
        endpoint.site.run("import", register)
    finally:
        wrk.send_signal(signal.SIGINT)
    during = wait_for_result(wrk)

    what = f"99th percentile while {LARGE_SIZE:,} rows are imported"
    return Row(what, during.p99_ms, before.p99_ms, "ms", "before it")


def _compare_sizes(large: Endpoint, usual: Endpoint) -> Iterator[Row]:
    usual_restart = _restart(usual)
    large_restart = _restart(large)
    per_document = (large_restart.worker_bytes - usual_restart.worker_bytes) / (LARGE_SIZE - USUAL_SIZE)
    yield Row("A worker's memory for each further document", per_document, 700, "bytes", "the budget", "< 1")

    loads = {
        "usual": usual.prepare_load(sample_key_lists(document_id, USUAL_SIZE)),
        "large": large.prepare_load(sample_key_lists(document_id, LARGE_SIZE)),
    }
    rates = measure_rates(loads)
    what = f"Factors among {LARGE_SIZE:,} documents"
    yield Row(what, rates["large"], rates["usual"], "requests/s", f"among {USUAL_SIZE:,}", "≥ 0.6")

    yield _measure_latency_at_midnight(large, loads["large"], large_restart.seconds)


def _restart(endpoint: Endpoint) -> Restart:
    site = endpoint.site
    site.server.kill()

    started = time.time()
    site.serve()
    endpoint.wait_until_loaded()
    seconds = time.time() - started

    return Restart(seconds, worker_bytes=max(map(_read_resident_bytes, site.server.children())))


def _read_resident_bytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    (kilobytes,) = re.findall(r"VmRSS:\s+(\d+)", status)
    return int(kilobytes) * 1024


def _measure_latency_at_midnight(endpoint: Endpoint, load: Load, start_up_seconds: float) -> Row:
    site = endpoint.site
    site.server.kill()
    # Adopting the zone takes an unknown time, so its midnight is moved once more afterwards.
    _move_midnight(site, time.time() + 600)
    site.run("adopt", "ATTEST_TIME_ZONE")
    midnight = time.time() + 2 * start_up_seconds + 8
    _move_midnight(site, midnight)
    site.serve()
    load.url = endpoint.url

    first_day = endpoint.ask([])["as_of"]
    before = load.run(3)
    time.sleep(midnight - 1 - time.time())
    during = load.run(5)
    assert endpoint.ask([])["as_of"] > first_day

    what = f"99th percentile through midnight, {LARGE_SIZE:,} documents"
    return Row(what, during.p99_ms, before.p99_ms, "ms", "before it")


def _move_midnight(site: Site, moment: float) -> None:
    """Gives the site a time zone file (RFC 8536) of its own, in which a day ends at that moment."""
    half_day = DAY_SECONDS // 2
    utc_offset = (half_day - round(moment)) % DAY_SECONDS - half_day
    # No transitions, one type of local time, and four bytes for its name.
    header = b"TZif" + bytes(16) + struct.pack(">6l", 0, 0, 0, 0, 1, 4)
    local_time_type = struct.pack(">lbb", utc_offset, 0, 0)

    zone_file = site.folder / "Etc/GMT"
    zone_file.parent.mkdir(exist_ok=True)
    zone_file.write_bytes(header + local_time_type + b"GMT\0")
    site.env["PYTHONTZPATH"] = str(site.folder)
    site.env["ATTEST_TIME_ZONE"] = "Etc/GMT"


# On several workers


def _measure_lag_between_workers(site: Site) -> Row:
    admin = "root@example.org"
    site.run("user", "add", admin, "--role=admin")
    token = site.token("factors:read", "reviews:write", user=admin)
    serve_register(site, "--workers=3")

    # Each request has a connection of its own, so that any worker may get it.
    headers = {"Authorization": f"Bearer {token}", "Connection": "close"}
    with httpx.Client(base_url=f"{site.url}/api/v1/", headers=headers, timeout=60) as api:
        for _ in range(50):
            api.post("factors", json={"ids": []})
        lags = [_measure_lag(api, document_id(number)) for number in range(30)]

    what = "Longest wait for a review on three workers, PostgreSQL"
    return Row(what, max(lags) * 1000, 100, "ms", "the limit", "≤ 1")


def _measure_lag(api: httpx.Client, document: str) -> float:
    """Reviews the document. Returns how much later the last request was sent that was answered without the review."""
    review = api.post("reviews", json={"document": document, "outcome": "approve"}).json()
    reviewed_at = time.perf_counter()

    lag = 0.0
    while (elapsed := time.perf_counter() - reviewed_at) < 0.25:
        answer = api.post("factors", json={"ids": []}).json()
        if answer["revision"] < review["revision"]:
            lag = elapsed
    return lag
