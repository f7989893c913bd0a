"""The class audit: its results and, while a sample waits, one document at a time."""

from collections import Counter

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from attest.accounts.access import SignedIn, for_admins
from attest.core.errors import Refused
from attest.documents import policies
from attest.documents.limits import check_text
from attest.triage import audit, classes, survey
from scoring.analysis import confidence
from scoring.policy import Policy

KEYS = "1234567890"


@for_admins
def page(request: SignedIn) -> HttpResponse:
    doc_class = check_text(request.GET.get("class", ""), "class")
    if request.method == "POST":
        try:
            _act(request, doc_class)
        except Refused as error:
            messages.error(request, str(error))
        return redirect(reverse("class-audit", query={"class": doc_class}))
    policy = policies.current()
    cases = audit.cases(policy)
    waiting = [case.document for case in cases if case.predicted == doc_class and not case.actual]
    context = {"doc_class": doc_class, "last": audit.last_judged(doc_class)}
    if not waiting:
        return render(request, "triage/audit.html", context | _results(cases, policy))
    known = classes.known(policy)
    keyed = [(key, name) for key, name in zip(KEYS, known, strict=False) if name != doc_class]
    asking = {"document": waiting[0], "left": len(waiting), "keyed": keyed, "classes": known}
    return render(request, "triage/verdict.html", context | asking)


def _act(request: SignedIn, doc_class: str) -> None:
    document, actor = check_text(request.POST.get("document", ""), "document"), request.user.acting()
    if "draw" in request.POST:
        if not audit.draw(doc_class):
            messages.info(request, "Every document in that class has been judged.")
    elif "skip" in request.POST:
        audit.skip(document)
    elif "undo" in request.POST:
        audit.undo(document, actor=actor)
    else:
        audit.judge(document, request.POST.get("actual", ""), actor=actor)


def _results(cases: list[audit.Case], policy: Policy) -> dict[str, object]:
    judged = [case for case in cases if case.actual]
    table, seen = audit.confusion(judged), survey.current()
    waiting = {case.predicted for case in cases if not case.actual}
    names = sorted(dict.fromkeys([*seen.classes, *table]), key=lambda name: classes.sign(policy, name) >= 0)
    columns = list(dict.fromkeys([*table, *(case.actual for case in judged)]))

    def row(name: str) -> dict[str, object]:
        verdicts = table.get(name, Counter())
        return {
            "name": name,
            "sign": classes.sign(policy, name),
            "size": seen.classes.get(name, 0),
            "right": verdicts[name],
            "judged": verdicts.total(),
            "accuracy": confidence.estimate_share(verdicts[name], verdicts.total()) if verdicts else None,
            "waiting": name in waiting,
        }

    return {
        "survey": seen,
        "rows": [row(name) for name in names],
        "columns": columns,
        "confusion": [(name, [(table[name][column], column == name) for column in columns]) for name in table],
        "mistakes": audit.mistakes(judged, policy),
        "sample": audit.SAMPLE,
    }
