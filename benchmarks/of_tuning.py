"""What the shadow comparisons cost: memory for a long run, and rerank's rate while a live shadow runs."""

import json
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks.harness import Cost, Row, compare_memory, compare_time, measure_command
from benchmarks.register import USUAL_SIZE, document_id, write_register
from benchmarks.retrieval.load import Load
from tests.services import Site

SHORT_RUN = 10_000
LONG_RUN = 100_000
TURNS = 3
# One period of the worker's background work, so that a turn holds exactly one sample.
TURN_SECONDS = 10


@dataclass(frozen=True)
class Query:
    number: int
    results: list[dict[str, object]]  # each with an id and a score, best first


def run(postgres: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, Site(folder, postgres) as site:
        site.run("import", write_register(site.folder / "register.csv", USUAL_SIZE))

        for name, format_query in [("JSON Lines", _format_json), ("TREC", _format_trec)]:
            long = _measure_shadow_command(site, LONG_RUN, format_query)
            short = _measure_shadow_command(site, SHORT_RUN, format_query)

            what = f"`attest shadow`, {LONG_RUN:,} lists of 20 as {name}"
            against = f"{SHORT_RUN:,} lists"
            yield compare_memory(what, long, short, against)
            yield compare_time(what, long, short, against)

        yield _measure_live_shadow(site)


def _invent_queries(count: int, depth: int) -> Iterator[Query]:
    rng = random.Random(1)
    scores = [round(20 - rank / 10, 1) for rank in range(depth)]
    for number in range(count):
        results = [{"id": document_id(rng.randrange(USUAL_SIZE)), "score": score} for score in scores]
        yield Query(number, results)


def _format_json(query: Query) -> str:
    return json.dumps({"query": f"query {query.number}", "results": query.results})


def _format_trec(query: Query) -> str:
    return "\n".join(f"{query.number} Q0 {result['id']} 0 {result['score']} t" for result in query.results)


def _measure_shadow_command(site: Site, count: int, format_query: Callable[[Query], str]) -> Cost:
    path = site.folder / "run"
    with path.open("w") as file:
        for query in _invent_queries(count, depth=20):
            print(format_query(query), file=file)
    return measure_command(site, "shadow", path, "--candidate", "global_boost")


def _measure_live_shadow(site: Site) -> Row:
    bodies = (_format_json(query).encode() for query in _invent_queries(5_000, depth=100))
    load = Load(f"{site.serve()}/api/v1/rerank", site.token("factors:read"), site.folder, bodies)
    load.run(2)

    rates_with_shadow = []
    rates_without = []
    with site.signed_in() as admin:
        for _ in range(TURNS):
            admin.post("/policy/shadow", data={"profile": "global_boost", "hours": 1})
            rates_with_shadow.append(load.run(TURN_SECONDS).rate)

            admin.post("/policy/shadow", data={"stop": ""})
            rates_without.append(load.run(TURN_SECONDS).rate)

            if "First places by class" not in admin.get("/policy/shadow").text:
                raise RuntimeError("The live shadow counted nothing.")

    with_shadow = statistics.median(rates_with_shadow)
    without = statistics.median(rates_without)
    return Row("Rerank of 100 results during a live shadow", with_shadow, without, "requests/s", "with none", "≥ 0.9")
