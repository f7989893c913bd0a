"""The instruments' results, as sections of a report."""

from attest.core.charts import Series, line_chart
from attest.policy.sections import Section
from scoring.analysis.confidence import Estimate
from scoring.analysis.evaluate import MIN_QUERIES_PER_CLASS, Evaluation
from scoring.analysis.fit import Fit, Fits
from scoring.analysis.shadow import Tally
from scoring.analysis.why import PairExplanation
from scoring.curves import Curve
from scoring.factor import Explanation

MOST_MOVES, BLOCKS = 15, "▁▂▃▄▅▆▇█"


def of_shadow(tally: Tally) -> list[Section]:
    def share(counts: dict[str, int], name: str) -> str:
        return f"{counts.get(name, 0):,} ({counts.get(name, 0) / tally.queries:.1%})"

    note = f"Another document comes first in {tally.changed:,} of {tally.queries:,} lists."
    if tally.unknown_ids:
        note += f" {tally.unknown_ids:,} of {tally.ids:,} ids match no document."
    old, new = tally.top1.baseline, tally.top1.candidate
    shares = [(name, share(old, name), share(new, name), f"{shift:+.1f}") for name, shift in tally.shifts().items()]
    sections = [Section("First places by class", note, ("Class", "Baseline", "Candidate", "Shift, points"), shares)]
    if moves := sorted(tally.moves, key=lambda move: -move.count)[:MOST_MOVES]:
        note = f"The {MOST_MOVES} most common of {len(tally.moves)}." if len(tally.moves) > MOST_MOVES else ""
        counts = [(move.baseline, move.candidate, f"{move.count:,}") for move in moves]
        examples = [
            (one.baseline or "–", one.candidate or "–", one.query) for move in moves for one in move.examples[:2]
        ]
        width = 3 if any(query for *_, query in examples) else 2
        sections += [
            Section("Moves from class to class", note, ("From", "To", "Lists"), counts, 2),
            Section("Examples", "", ("Was first", "Would be", "Query")[:width], [row[:width] for row in examples], 3),
        ]
    return sections


def of_evaluation(evaluation: Evaluation) -> list[Section]:
    def show(estimate: Estimate, sign: str = "") -> str:
        return f"{estimate.value:{sign}.3f} ({estimate.low:{sign}.2f} to {estimate.high:{sign}.2f})"

    def table(title: str, measure: str, note: str) -> Section:
        rows = []
        for name, quality in [("(all)", evaluation.overall), *evaluation.classes.items()]:
            one = getattr(quality, measure)
            verdict = "better" if one.change.low > 0 else "worse" if one.change.high < 0 else ""
            figures = show(one.baseline), show(one.candidate), show(one.change, "+")
            rows.append((name, f"{quality.queries:,}", *figures, verdict))
        return Section(title, note, ("Class", "Queries", "Baseline", "Candidate", "Change", "Verdict"), rows)

    note = "By the class of the right answer, with 95% intervals."
    if evaluation.missing:
        note += f" Judged queries that the run lacks score 0: there are {evaluation.missing:,}."
    sections = [table("Top-1 accuracy", "top1", note), table(f"nDCG@{evaluation.depth}", "ndcg", "")]
    if thin := [(name, str(count)) for name, count in evaluation.thin.items()]:
        title = f"Classes with fewer than {MIN_QUERIES_PER_CLASS} judged queries"
        sections.append(Section(title, "Harm to these would go unseen.", ("Class", "Queries"), thin))
    return sections


def of_fits(found: Fits, by: str, *, drawn: bool) -> list[Section]:
    def row(name: str, fit: Fit) -> tuple[str, ...]:
        highest = max((rate for _, rate in fit.points), default=0) or 1
        plot = "".join(BLOCKS[round(rate / highest * (len(BLOCKS) - 1))] for _, rate in fit.points)
        figures = "–", f"over {fit.low:,.0f}" if fit.low else "–", "–"
        if fit.half_life:
            figures = f"{fit.half_life:,g}", f"{fit.low:,g} to {fit.high:,g}", f"{fit.floor:.2f}"
        return name, fit.verdict, plot, *figures, f"{fit.engagements:,}", f"{fit.documents:,}"

    note = "In days, with 95% intervals."
    if found.left_out:
        note += f" Engagements left out, as the document is unknown, retired or of unknown age: {found.left_out:,}."
    header = by.capitalize(), "Verdict", "New to old", "Half-life", "Interval", "Floor", "Engagements", "Documents"
    plots = [
        Section(name, _summary(fit), picture=_plot(name, fit))
        for name, fit in found.fits.items()
        if drawn and fit.points
    ]
    return [Section("Half-lives of engagement", note, header, [row(*item) for item in found.fits.items()], 3), *plots]


def of_why(why: PairExplanation, a: str, b: str, setting: str) -> list[Section]:
    def told(key: str, one: Explanation) -> Section:
        facts = f" Class: {one.doc_class}. Status: {one.status.replace('_', ' ')}." if one.status else ""
        return Section(f"{one.id or key}: factor {one.factor}", one.reason + facts)

    return [Section(why.verdict, setting), told(a, why.a), told(b, why.b)]


def _summary(fit: Fit) -> str:
    return f"A half-life of {fit.half_life:,g} days." if fit.half_life else f"{fit.verdict.capitalize()}."


def _plot(name: str, fit: Fit) -> str:
    series = [Series("seen", fit.points, "dots")]
    curve = Curve(half_life=fit.half_life or 1, floor=fit.floor or 0)
    ages = [fit.points[-1][0] * step / 100 for step in range(101)]
    if fit.verdict != "too little data":
        series.append(Series("fitted", [(age, curve.at(age) if fit.half_life else 1) for age in ages]))
    return line_chart(
        f"Engagement by age in {name}", series, x_label="Relative engagement, by days since the last edit"
    )
