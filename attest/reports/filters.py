"""The filters that a report can take, as the pages, the API and the command spell them."""

from datetime import date
from typing import Annotated

from msgspec import Meta, Struct

from attest.core.template_tags import words

DATE_FILTERS = ("from", "to", "as_of")
HELP_TEXTS = {
    "from": "The first day.",
    "to": "The last day, included.",
    "as_of": "As it stood at the end of this day.",
    "document": "An id, URL or alias.",
    "owner": "An address or a team's name.",
    "team": "Owned by this team or by one of its present members.",
    "doc_class": "Such as policy or runbook.",
}


class ReportFilters(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename={"from_": "from"}):
    from_: Annotated[date | None, Meta(description=HELP_TEXTS["from"])] = None
    to: Annotated[date | None, Meta(description=HELP_TEXTS["to"])] = None
    document: Annotated[str, Meta(description=HELP_TEXTS["document"])] = ""
    owner: Annotated[str, Meta(description=HELP_TEXTS["owner"])] = ""
    team: Annotated[str, Meta(description=HELP_TEXTS["team"])] = ""
    doc_class: Annotated[str, Meta(description=HELP_TEXTS["doc_class"])] = ""


def filter_label(name: str) -> str:
    return "Class" if name == "doc_class" else words(name)
