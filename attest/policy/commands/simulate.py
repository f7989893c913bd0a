"""`attest simulate`: the files that the tuning guide works on. Needs no database."""

import csv
import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import click

from scoring.analysis.simulation import Click, Intent, Page, Simulation


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--pages", type=click.IntRange(1_000, 2_000_000), default=60_000, show_default=True)
@click.option("--queries", type=click.IntRange(3_000), default=10_000, show_default=True)
@click.option("--seed", default=1, show_default=True)
def simulate(folder: Path, pages: int, queries: int, seed: int) -> None:
    """Write an invented register, search traffic, judgements and an engagement log into FOLDER, which must be new."""
    folder.mkdir(parents=True)
    simulation = Simulation(today=datetime.now(UTC).date(), size=pages, seed=seed)

    _write_csv(folder / "register.csv", Page._fields, simulation.pages)
    _write_traffic(folder / "traffic.jsonl", simulation.traffic(queries))
    _write_judgements(folder / "top-intents.qrels", simulation.top_intents())
    _write_judgements(folder / "by-class.qrels", simulation.intents_by_class())
    _write_csv(folder / "engagement.csv", Click._fields, simulation.engagement())

    for path in sorted(folder.iterdir()):
        click.echo(path)


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def _write_traffic(path: Path, intents: Iterable[Intent]) -> None:
    with path.open("w") as file:
        for intent in intents:
            results = [{"id": page_id, "score": score} for page_id, score in intent.results.items()]
            print(json.dumps({"query": intent.name, "results": results}), file=file)


def _write_judgements(path: Path, intents: Iterable[Intent]) -> None:
    with path.open("w") as file:
        for intent in intents:
            print(f"{intent.name} 0 {intent.answer.id} 1", file=file)
