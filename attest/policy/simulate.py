"""`attest simulate`: the files that the tuning guide works on. Needs no database."""

import csv
import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import click

from scoring.analysis.simulation import Page, Simulation


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--pages", type=click.IntRange(1_000, 2_000_000), default=60_000, show_default=True)
@click.option("--queries", type=click.IntRange(3_000), default=10_000, show_default=True)
@click.option("--seed", default=1, show_default=True)
def simulate(folder: Path, pages: int, queries: int, seed: int) -> None:
    """Write an invented register, search traffic, judgements and an engagement log into FOLDER, which must be new."""
    folder.mkdir(parents=True)
    wiki = Simulation(datetime.now(UTC).date(), pages, seed)
    _table(folder / "register.csv", Page._fields, wiki.pages)
    with (folder / "traffic.jsonl").open("w") as file:
        for intent in wiki.traffic(queries):
            results = [{"id": page, "score": score} for page, score in intent.results.items()]
            print(json.dumps({"query": intent.name, "results": results}), file=file)
    for name, intents in {"top-intents": wiki.top_intents(), "by-class": wiki.intents_by_class()}.items():
        (folder / f"{name}.qrels").write_text("".join(f"{one.name} 0 {one.answer.id} 1\n" for one in intents))
    _table(folder / "engagement.csv", ("id", "at"), wiki.engagement())
    click.echo("\n".join(map(str, sorted(folder.iterdir()))))


def _table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
