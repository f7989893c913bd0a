"""The class rules. Changes gather in the page's hidden fields, with a preview, until they are applied together."""

from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlencode

import msgspec
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from attest.accounts.access import SignedInRequest, for_admins
from attest.core.charts import Bar, bar_chart
from attest.core.errors import Conflict, Refused
from attest.core.template_tags import words
from attest.documents import policies
from attest.triage import classes
from attest.triage.actions.rules import Rules, apply_rules
from attest.triage.forms import RuleForm
from attest.triage.survey import Move, Survey, get_current_survey, take_survey
from scoring.policy import Policy
from scoring.rules import Rule

MAX_CLASS_BARS = 12
PLACE_LABELS = {"space": "Space", "path_prefix": "Folder", "template": "Template"}

T = TypeVar("T")


@dataclass(frozen=True)
class MoveRow:
    move: Move
    newly_held_back: bool


@for_admins
def class_rules(request: SignedInRequest) -> HttpResponse:
    policy = policies.current()
    if request.method != "POST":
        form = RuleForm(initial=request.GET.dict())
        return _render_page(request, policy, form, rules=policy.rules, based_on=policy.rules)

    based_on = _parse_json(request.POST.get("based_on", ""), Rules)
    rules = _parse_json(request.POST.get("rules", ""), Rules)
    form = _build_form(request.POST, rules)
    rules = _edit_rules(request.POST, rules, form)
    if form.is_valid():
        form = RuleForm()

    if "apply" in request.POST:
        try:
            apply_rules(rules, based_on=based_on, actor=request.user.acting())
        except Conflict as error:
            messages.error(request, str(error))
        else:
            messages.success(request, "The rules are in force. Audit a class to see how often they are right.")
            return redirect("class-rules")

    return _render_page(request, policy, form, rules=rules, based_on=based_on)


def _build_form(posted: QueryDict, rules: Rules) -> RuleForm:
    if "save" in posted:
        return RuleForm(posted)

    position = _find_position(posted, "edit", rules)
    if position is None:
        return RuleForm()
    fields = msgspec.structs.asdict(rules[position])
    return RuleForm(initial={**fields, "position": position})


def _edit_rules(posted: QueryDict, rules: Rules, form: RuleForm) -> Rules:
    """Returns the rules after the button that was pressed, without repeats."""
    edited = list(rules)
    to_remove = _find_position(posted, "remove", rules)
    to_move_up = _find_position(posted, "earlier", rules)

    if to_remove is not None:
        del edited[to_remove]
    elif to_move_up is not None and to_move_up > 0:
        rule = edited.pop(to_move_up)
        edited.insert(to_move_up - 1, rule)
    elif form.is_valid():
        position = form.cleaned_data["position"]
        if position is not None and position < len(edited):
            edited[position] = form.cleaned_data["rule"]
        else:
            edited.append(form.cleaned_data["rule"])

    edited.extend(_parse_json(text, Rule) for text in posted.getlist("starter"))
    return tuple(dict.fromkeys(edited))


def _find_position(posted: QueryDict, button: str, rules: Rules) -> int | None:
    """The position of the rule beside which this button was pressed, if it was."""
    for position in range(len(rules)):
        if posted.get(button) == str(position):
            return position
    return None


def _render_page(
    request: SignedInRequest, policy: Policy, form: RuleForm, *, rules: Rules, based_on: Rules
) -> HttpResponse:
    changed = rules != policy.rules
    survey = take_survey(rules) if changed else get_current_survey()
    starters = [
        {"rule": matches.rule, "tally": matches.tally, "json": _to_json(matches.rule)}
        for matches in survey.starter_matches
    ]

    context = {
        "survey": survey,
        "changed": changed,
        "hidden_fields": {"rules": _to_json(rules), "based_on": _to_json(based_on)},
        "move_rows": _build_move_rows(survey, policy),
        "starters": starters,
        "form": form,
        "classes": classes.list_known_classes(policy),
        "class_chart": _draw_classes(survey),
        # A link would drop the changes that the hidden fields hold.
        "place_chart": _draw_places(survey, with_links=not changed),
    }
    return render(request, "triage/rules.html", context)


def _build_move_rows(survey: Survey, policy: Policy) -> list[MoveRow]:
    """Moves that newly hold documents back come first, then the largest."""
    rows = []
    for move in survey.moves:
        was_held_back = classes.is_held_back(policy, move.old_class)
        is_held_back = classes.is_held_back(policy, move.new_class)
        rows.append(MoveRow(move, newly_held_back=is_held_back and not was_held_back))
    return sorted(rows, key=lambda row: (row.newly_held_back, row.move.tally.count), reverse=True)


def _draw_classes(survey: Survey) -> str:
    bars = [Bar(label=words(name), value=size, text=f"{size:,}") for name, size in survey.class_sizes.items()]
    return bar_chart(bars[:MAX_CLASS_BARS])


def _draw_places(survey: Survey, *, with_links: bool) -> str:
    bars = []
    for place in survey.places:
        label = f"{PLACE_LABELS[place.condition]} {place.value}"
        query = urlencode({place.condition: place.value})
        href = f"?{query}#rule" if with_links else ""
        bars.append(Bar(label=label, value=place.count, text=f"{place.count:,}", href=href))
    return bar_chart(bars)


def _to_json(value: Rule | Rules) -> str:
    return msgspec.json.encode(value).decode()


def _parse_json(text: str, expected_type: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=expected_type)
    except msgspec.DecodeError:
        raise Refused("The form could not be read. Open the page again.") from None
