"""The report of `attest fit`."""

from attest.core.charts import Series, line_chart
from attest.policy.sections import Section
from scoring.analysis.fit import Fit, Fits
from scoring.curves import Curve

SPARKLINE_BARS = "▁▂▃▄▅▆▇█"
STEPS = 100


def describe_fits(result: Fits, grouped_by: str, *, with_charts: bool) -> list[Section]:
    sections = [_describe_half_lives(result, grouped_by)]
    if with_charts:
        for name, fit in result.fits.items():
            if fit.points:
                sections.append(Section(name, _summarise(fit), chart=_draw(name, fit)))
    return sections


def _describe_half_lives(result: Fits, grouped_by: str) -> Section:
    note = "In days, with 95% intervals."
    if result.left_out:
        note += f" Engagements left out, as the document is unknown, retired or of unknown age: {result.left_out:,}."

    group = grouped_by.capitalize()
    return Section(
        "Half-lives of engagement",
        note,
        header=(group, "Verdict", "New to old", "Half-life", "Interval", "Floor", "Engagements", "Documents"),
        rows=[_format_row(name, fit) for name, fit in result.fits.items()],
        text_columns=3,
    )


def _format_row(name: str, fit: Fit) -> tuple[str, ...]:
    half_life = "–"
    interval = "–"
    floor = "–"
    if fit.half_life:
        half_life = f"{fit.half_life:,g}"
        interval = f"{fit.low:,g} to {fit.high:,g}"
        floor = f"{fit.floor:.2f}"
    elif fit.low:
        interval = f"over {fit.low:,.0f}"

    sparkline = _draw_sparkline([rate for _, rate in fit.points])
    return name, fit.verdict, sparkline, half_life, interval, floor, f"{fit.engagements:,}", f"{fit.documents:,}"


def _summarise(fit: Fit) -> str:
    if fit.half_life:
        return f"A half-life of {fit.half_life:,g} days."
    return f"{fit.verdict.capitalize()}."


def _draw_sparkline(rates: list[float]) -> str:
    highest = max(rates, default=0) or 1
    tallest_bar = len(SPARKLINE_BARS) - 1
    return "".join(SPARKLINE_BARS[round(rate / highest * tallest_bar)] for rate in rates)


def _draw(name: str, fit: Fit) -> str:
    series = [Series("seen", fit.points, style="dots")]
    if fit.verdict != "too little data":
        series.append(Series("fitted", _list_fitted_points(fit)))

    return line_chart(
        f"Engagement by age in {name}", series, x_label="Relative engagement, by days since the last edit"
    )


def _list_fitted_points(fit: Fit) -> list[tuple[float, float]]:
    oldest = max(age for age, _ in fit.points)
    ages = [oldest * step / STEPS for step in range(STEPS + 1)]
    if not fit.half_life:
        return [(age, 1) for age in ages]

    curve = Curve(half_life=fit.half_life, floor=fit.floor or 0)
    return [(age, curve.at(age)) for age in ages]
