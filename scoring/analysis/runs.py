"""Reads recorded result lists and judgements, a line at a time."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby, islice
from typing import NamedTuple

import msgspec

from scoring.errors import Refused
from scoring.messages import MAX_KEYS, RerankRequest
from scoring.rerank import Result

Judgements = dict[str, dict[str, int]]  # for each query, the grade of each judged key
USE_TABS = "If an id holds a space, put tabs between the fields."


class Query(RerankRequest, frozen=True, kw_only=True, forbid_unknown_fields=False):
    """A recorded rerank request. Whatever else a line holds is ignored."""

    query_id: str | int | None = None

    @property
    def name(self) -> str:
        if self.query_id is not None:
            return str(self.query_id)
        return (self.query or "").strip()


class Line(NamedTuple):
    number: int
    text: str


class TrecRow(NamedTuple):
    line_number: int
    query: str
    result: Result


class Judgement(NamedTuple):
    query: str
    key: str
    grade: int


@contextmanager
def report_line(number: int) -> Iterator[None]:
    """Turns an error in the block into a refusal that names the line."""
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise Refused(f"line {number}: {error}") from None


def read_run(text: Iterable[str]) -> Iterator[tuple[int, Query]]:
    """Yields each list of a JSON Lines or TREC run, after the number of the line on which it starts."""
    lines = _read_lines(text)
    first = next(lines, None)
    if first is None:
        raise Refused("it holds no result lists.")

    lines = chain([first], lines)
    if first.text.startswith(("{", "[")):
        return _read_json_run(lines)
    return _read_trec_run(lines)


def read_judgements(text: Iterable[str]) -> Judgements:
    """Reads TREC qrels."""
    judgements: Judgements = {}
    for line in _read_lines(text):
        with report_line(line.number):
            judgement = _parse_judgement(line.text)
        grades = judgements.setdefault(judgement.query, {})
        grades[judgement.key] = judgement.grade

    if not judgements:
        raise Refused("it holds no judgements.")
    return judgements


def _read_lines(text: Iterable[str]) -> Iterator[Line]:
    """Yields the lines that are not blank."""
    for number, line in enumerate(text, 1):
        stripped = line.strip()
        if stripped:
            yield Line(number=number, text=stripped)


def _read_json_run(lines: Iterable[Line]) -> Iterator[tuple[int, Query]]:
    decoder = msgspec.json.Decoder(Query, strict=False)
    for line in lines:
        with report_line(line.number):
            query = decoder.decode(line.text)
        yield line.number, query


def _read_trec_run(lines: Iterable[Line]) -> Iterator[tuple[int, Query]]:
    seen = set[str]()
    for query, group in groupby(map(_parse_trec_row, lines), key=lambda row: row.query):
        rows = list(islice(group, MAX_KEYS + 1))
        line_number = rows[0].line_number

        with report_line(line_number):
            if query in seen:
                raise ValueError(f"the query {query[:80]!r} came earlier too. Group the run with `sort -k1,1`.")
            if len(rows) > MAX_KEYS:
                raise ValueError(f"a query may have at most {MAX_KEYS:,} results.")
        seen.add(query)

        # As trec_eval does, this ignores the rank column and puts the greater id first in a tie.
        results = [row.result for row in rows]
        results.sort(key=lambda result: result.id, reverse=True)
        yield line_number, Query(query_id=query, results=results)


def _parse_trec_row(line: Line) -> TrecRow:
    with report_line(line.number):
        fields = _split_fields(line.text, count=6)
        if fields is None:
            expected = "a JSON object or the six fields `query Q0 id rank score tag`"
            raise ValueError(f"expected {expected}, not {line.text[:80]!r}. {USE_TABS}")

        query, _, key, _, score_text, _ = fields
        score = float(score_text)
        if not math.isfinite(score):
            raise ValueError(f"the score {score_text} is not a finite number.")

    return TrecRow(line_number=line.number, query=query, result=Result(id=key, score=score))


def _parse_judgement(line: str) -> Judgement:
    fields = _split_fields(line, count=4) or _split_after_query_text(line)
    if fields is None:
        raise ValueError(f"expected the four fields `query 0 id grade`, not {line[:80]!r}. {USE_TABS}")

    query, _, key, grade_text = fields
    if not re.fullmatch(r"[+-]?\d+(\.0*)?", grade_text):
        raise ValueError(f"expected a whole number as the grade, not {grade_text[:80]!r}.")

    grade = int(grade_text.partition(".")[0])
    return Judgement(query=query, key=key, grade=max(0, grade))


def _split_fields(line: str, count: int) -> list[str] | None:
    """Splits at white space, or else at tabs alone. Returns None if neither gives that many fields."""
    fields = line.split()
    if len(fields) != count:
        fields = [field.strip() for field in line.split("\t")]
    return fields if len(fields) == count else None


def _split_after_query_text(line: str) -> list[str] | None:
    """Splits a judgement in which the query's own text stands as its id, if just one 0 shows where that ends."""
    fields = line.rsplit(maxsplit=3)
    separators = [word for word in line.split()[1:-2] if word in ("0", "Q0")]
    if len(fields) == 4 and separators == [fields[1]]:
        return fields
    return None
