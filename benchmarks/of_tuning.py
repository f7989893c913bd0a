"""What the shadow comparisons cost: memory for a long run, and rerank's rate while a live shadow runs."""

import json
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator

from benchmarks.harness import Cost, Row, cost, document_id, write_register
from benchmarks.retrieval.load import Load
from scoring.rerank import Result
from tests.services import Site

DOCUMENTS = 60_000
SHORT_RUN = 10_000
LONG_RUN = 100_000
# One period of the worker's background work, so that each turn holds exactly one sample.
TURN_SECONDS = 10

Formatter = Callable[[int, list[Result]], str]


def run(postgres: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, Site(folder, postgres) as site:
        site.run("import", write_register(site.folder / "register.csv", DOCUMENTS))
        yield from _compare_run_lengths(site, "JSON Lines", _format_json)
        yield from _compare_run_lengths(site, "TREC", _format_trec)
        yield _measure_live_shadow(site)


def _compare_run_lengths(site: Site, format_name: str, formatter: Formatter) -> Iterator[Row]:
    long = _measure_shadow(site, LONG_RUN, formatter)
    short = _measure_shadow(site, SHORT_RUN, formatter)

    what = f"`attest shadow`, {LONG_RUN:,} lists of 20 as {format_name}"
    against = f"{SHORT_RUN:,} lists"
    yield Row(f"{what}: peak memory", long.megabytes, short.megabytes, "MB", against, "1 is flat")
    yield Row(what, long.seconds, short.seconds, "s", against, "10 is linear")


def _measure_shadow(site: Site, count: int, formatter: Formatter) -> Cost:
    path = site.folder / "run"
    with path.open("w") as file:
        for text in _invent_lists(count, length=20, formatter=formatter):
            print(text, file=file)
    return cost(site, "shadow", path, "--candidate", "global_boost")


def _measure_live_shadow(site: Site) -> Row:
    bodies = (text.encode() for text in _invent_lists(5_000, length=100, formatter=_format_json))
    load = Load(f"{site.serve()}/api/v1/rerank", site.token("factors:read"), site.folder, bodies)
    load.run(2)  # to warm up

    rates_with = []
    rates_without = []
    with site.signed_in() as admin:
        for _ in range(3):
            admin.post("/policy/shadow", data={"profile": "global_boost", "hours": 1})
            rates_with.append(load.run(TURN_SECONDS).rate)

            admin.post("/policy/shadow", data={"stop": ""})
            rates_without.append(load.run(TURN_SECONDS).rate)

            if "First places by class" not in admin.get("/policy/shadow").text:
                raise RuntimeError("The live shadow counted nothing.")

    rate_with = statistics.median(rates_with)
    rate_without = statistics.median(rates_without)
    return Row(
        "Rerank of 100 results during a live shadow", rate_with, rate_without, "requests/s", "with none", "≥ 0.9"
    )


def _invent_lists(count: int, length: int, formatter: Formatter) -> Iterator[str]:
    chance = random.Random(1)
    for number in range(count):
        results = [
            Result(id=document_id(chance.randrange(DOCUMENTS)), score=round(20 - rank / 10, 1))
            for rank in range(length)
        ]
        yield formatter(number, results)


def _format_json(number: int, results: list[Result]) -> str:
    entries = [{"id": result.id, "score": result.score} for result in results]
    return json.dumps({"query": f"query {number}", "results": entries})


def _format_trec(number: int, results: list[Result]) -> str:
    return "\n".join(f"{number} Q0 {result.id} 0 {result.score} t" for result in results)
