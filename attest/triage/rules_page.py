"""The class rules. Changes gather in the page's forms, with a preview, until they are applied together."""

from typing import Any
from urllib.parse import urlencode

import msgspec
from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from attest.accounts.access import SignedIn, for_admins
from attest.core.charts import Bar, bar_chart
from attest.core.errors import Conflict, Refused
from attest.core.template_tags import words
from attest.documents import policies
from attest.triage import classes, survey
from attest.triage.rule_edits import Rules, apply_rules
from scoring.policy import Policy
from scoring.rules import Rule, class_name

PLACE_NAMES = {"space": "Space", "path_prefix": "Folder", "template": "Template"}


class RuleForm(forms.Form):
    doc_class = forms.CharField(label="Class", max_length=100, widget=forms.TextInput({"list": "classes"}))
    title_pattern = forms.CharField(
        required=False, max_length=1000, help_text="A regular expression (RE2), found anywhere in the title."
    )
    path_prefix = forms.CharField(required=False, max_length=1000, help_text="Such as ops/runbooks/")
    space = forms.CharField(required=False, max_length=1000)
    template = forms.CharField(required=False, max_length=1000)
    position = forms.IntegerField(required=False, min_value=0, max_value=10_000, widget=forms.HiddenInput)

    def clean(self) -> None:
        if not self.errors:
            fields = {name: text for name, text in self.cleaned_data.items() if name != "position"}
            try:
                self.rule = Rule(**fields | {"doc_class": class_name(fields["doc_class"])})
            except ValueError as error:
                self.add_error(None, f"{str(error).replace('`', '')}.")


@for_admins
def page(request: SignedIn) -> HttpResponse:
    policy, form = policies.current(), RuleForm(initial=request.GET.dict())
    rules = based_on = policy.rules
    if request.method == "POST":
        based_on = _decoded(request.POST.get("based_on", ""), Rules)
        rules, form = _edited(_decoded(request.POST.get("rules", ""), Rules), request.POST)
    if "apply" in request.POST:
        try:
            apply_rules(rules, based_on=based_on, actor=request.user.acting())
        except Conflict as error:
            messages.error(request, str(error))
        else:
            messages.success(request, "The rules are in force. Audit a class to see how often they are right.")
            return redirect("class-rules")
    changed = rules != policy.rules
    seen = survey.take(rules) if changed else survey.current()
    context = {
        "survey": seen,
        "changed": changed,
        "carried": {"rules": _encoded(rules), "based_on": _encoded(based_on)},
        "moves": _moves(seen, policy),
        "moved": sum(tally.count for *_, tally in seen.moves),
        "offered": [(rule, tally, _encoded(rule)) for rule, tally in seen.offered],
        "form": form,
        "classes": classes.known(policy),
        "class_bars": bar_chart([Bar(words(name), n, f"{n:,}") for name, n in seen.classes.items()][:12]),
        "place_bars": bar_chart([_place_bar(*place, linked=not changed) for place in seen.places]),
    }
    return render(request, "triage/rules.html", context)


def _edited(rules: Rules, posted: QueryDict) -> tuple[Rules, RuleForm]:
    """The rules after the button that was pressed, and the form to show."""
    edited, form = list(rules), RuleForm()
    for position, rule in enumerate(rules):
        if posted.get("edit") == str(position):
            form = RuleForm(initial=msgspec.structs.asdict(rule) | {"position": position})
        elif posted.get("remove") == str(position):
            del edited[position]
        elif posted.get("earlier") == str(position) and position:
            edited.insert(position - 1, edited.pop(position))
    if "save" in posted and (form := RuleForm(posted)).is_valid():
        position = len(rules) if form.cleaned_data["position"] is None else form.cleaned_data["position"]
        edited[position : position + 1], form = [form.rule], RuleForm()
    edited += [_decoded(text, Rule) for text in posted.getlist("starter")]
    return tuple(dict.fromkeys(edited)), form


def _moves(seen: survey.Survey, policy: Policy) -> list[tuple[bool, str, str, survey.Tally]]:
    """Those that newly hold documents back come first, then the largest."""
    moves = [
        (classes.sign(policy, new) < 0 <= classes.sign(policy, old), old, new, tally) for old, new, tally in seen.moves
    ]
    return sorted(moves, key=lambda move: (move[0], move[-1].count), reverse=True)


def _place_bar(condition: str, value: str, count: int, linked: bool) -> Bar:
    """A link would drop the changes that the page is carrying."""
    href = f"?{urlencode({condition: value})}#rule" if linked else ""
    return Bar(f"{PLACE_NAMES[condition]} {value}", count, f"{count:,}", href)


def _encoded(value: Rule | Rules) -> str:
    return msgspec.json.encode(value).decode()


def _decoded(text: str, kind: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError:
        raise Refused("The form could not be read. Open the page again.") from None
