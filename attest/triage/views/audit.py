"""The class audit: its results and, while a sample waits, one document at a time."""

from collections import Counter
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from attest.accounts.access import SignedInRequest, for_admins
from attest.core.errors import Refused
from attest.documents import policies
from attest.documents.limits import check_text
from attest.triage import audit, classes
from attest.triage.actions.audit import SAMPLE_SIZE, draw_sample, judge, skip, undo_verdict
from attest.triage.models import Draw
from attest.triage.survey import Survey, get_current_survey
from scoring.analysis.confidence import Estimate, estimate_share
from scoring.policy import Policy

SHORTCUT_KEYS = "1234567890"


@dataclass(frozen=True)
class AccuracyRow:
    name: str
    sign: int
    size: int
    right: int
    judged: int
    accuracy: Estimate | None
    has_waiting_sample: bool


@for_admins
def class_audit(request: SignedInRequest) -> HttpResponse:
    doc_class = check_text(request.GET.get("class", ""), "class")

    if request.method == "POST":
        try:
            _handle_button(request, doc_class)
        except Refused as error:
            messages.error(request, str(error))
        return redirect(reverse("class-audit", query={"class": doc_class}))

    policy = policies.current()
    draws = audit.list_current_draws(policy)
    waiting = [draw for draw in draws if draw.predicted == doc_class and not draw.actual]
    if waiting:
        return _render_question(request, doc_class, waiting, policy)
    return _render_results(request, doc_class, draws, policy)


def _handle_button(request: SignedInRequest, doc_class: str) -> None:
    public_id = check_text(request.POST.get("document", ""), "document")
    actor = request.user.acting()

    if "draw" in request.POST:
        sample_size = draw_sample(doc_class)
        if sample_size == 0:
            messages.info(request, "Every document in that class has been judged.")
    elif "skip" in request.POST:
        skip(public_id)
    elif "undo" in request.POST:
        undo_verdict(public_id, actor=actor)
    else:
        judge(public_id, request.POST.get("actual", ""), actor=actor)


def _render_question(request: SignedInRequest, doc_class: str, waiting: list[Draw], policy: Policy) -> HttpResponse:
    known_classes = classes.list_known_classes(policy)
    shortcuts = dict(zip(known_classes, SHORTCUT_KEYS, strict=False))
    shortcuts.pop(doc_class, None)

    context = {
        "doc_class": doc_class,
        "last_verdict": audit.find_last_verdict(doc_class),
        "document": waiting[0].document,
        "left": len(waiting),
        "shortcuts": list(shortcuts.items()),
        "classes": known_classes,
    }
    return render(request, "triage/verdict.html", context)


def _render_results(request: SignedInRequest, doc_class: str, draws: list[Draw], policy: Policy) -> HttpResponse:
    survey = get_current_survey()
    confusion = audit.build_confusion_table(draws)

    actual_classes = [draw.actual for draw in draws if draw.actual]
    columns = list(dict.fromkeys([*confusion, *actual_classes]))
    confusion_rows = []
    for predicted, verdicts in confusion.items():
        cells = [{"count": verdicts[actual], "is_right": actual == predicted} for actual in columns]
        confusion_rows.append({"name": predicted, "cells": cells})

    context = {
        "last_verdict": audit.find_last_verdict(doc_class),
        "survey": survey,
        "sample_size": SAMPLE_SIZE,
        "mistakes": audit.list_mistakes(draws, policy),
        "accuracy_rows": _build_accuracy_rows(survey, draws, confusion, policy),
        "confusion_columns": columns,
        "confusion_rows": confusion_rows,
    }
    return render(request, "triage/audit.html", context)


def _build_accuracy_rows(
    survey: Survey, draws: list[Draw], confusion: audit.ConfusionTable, policy: Policy
) -> list[AccuracyRow]:
    """One for each class. Those that are held back come first."""
    waiting_classes = {draw.predicted for draw in draws if not draw.actual}

    rows = []
    for name in dict.fromkeys([*survey.class_sizes, *confusion]):
        verdicts = confusion.get(name, Counter())
        right = verdicts[name]
        judged = verdicts.total()
        row = AccuracyRow(
            name=name,
            sign=classes.get_sign(policy, name),
            size=survey.class_sizes.get(name, 0),
            right=right,
            judged=judged,
            accuracy=estimate_share(right, judged) if judged else None,
            has_waiting_sample=name in waiting_classes,
        )
        rows.append(row)
    return sorted(rows, key=lambda row: row.sign != classes.HELD_BACK)
