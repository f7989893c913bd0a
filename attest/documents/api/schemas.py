"""A document as the API shows it: what the exports hold, and what a reader or an agent needs besides."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated

from django.db.models import OuterRef, Subquery
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from attest.accounts.models import Scope, Token
from attest.core.clock import clock
from attest.core.template_tags import absolute, document_path, web_link
from attest.documents import passages, permissions, policies
from attest.documents.changes import ChangeDetails, Passage, list_edits
from attest.documents.listing import Listed, to_listed
from attest.documents.models import Document, Review
from attest.documents.state import DocumentState
from scoring.labels import LABEL_HELP, write_label

REVIEWED_BY_HELP = "Who made the latest review, whatever its outcome: an address or a name. Null if that is not known."
TEXT_HELP = "Null unless the source may show changes, and the token's person may review the document."


class ChangedPassage(Struct, frozen=True):
    heading: str | None
    before: str
    after: str


class ChangedText(Struct, frozen=True, kw_only=True):
    passages: list[ChangedPassage]
    is_cut: Annotated[bool, Meta(description="More has changed than the passages show.")]
    links_added: tuple[str, ...]
    links_removed: tuple[str, ...]


class ChangeEdit(Struct, frozen=True):
    author: str | None
    day: date
    message: Annotated[str | None, Meta(description=TEXT_HELP)]


class ChangeSummary(Struct, frozen=True, kw_only=True):
    """What has changed since it was last confirmed. The numbers are null if there are no two texts to compare."""

    words_added: int | None
    words_removed: int | None
    share: Annotated[float | None, Meta(description="Of the words that both texts have, from 0 to 1.")]
    edits: Annotated[list[ChangeEdit], Meta(description="The latest first.")]
    link: Annotated[str | None, Meta(description="To the source's own comparison.")]
    text: Annotated[ChangedText | None, Meta(description=TEXT_HELP)]


class DetailedDocument(Listed, frozen=True, kw_only=True):
    """A document. What is empty is null, and instants are in the installation's zone."""

    label: Annotated[str, Meta(description=LABEL_HELP)]
    reviewed_by: Annotated[str | None, Meta(description=REVIEWED_BY_HELP)]
    changes: ChangeSummary | None
    review_url: Annotated[str, Meta(description="The page at which a person reviews it.")]


def describe_for(token: Token, states: Sequence[DocumentState]) -> list[DetailedDocument]:
    """The documents as they stand today, without what is hidden from the token."""
    policy = policies.current()
    now = clock()
    successor_ids = {successor for state in states for successor in state.superseded_by}
    visible_ids = permissions.visible_ids(token.person, successor_ids)

    # A token that may only record reviews is answered with the document too.
    may_read = token.allows(Scope.DOCUMENTS_READ)
    reviewers = _find_reviewers(states) if may_read else {}
    texts = passages.load_all(states, token.acting()) if may_read else {}

    documents = []
    for state in states:
        listed = to_listed(state, policy, now)
        successors = tuple(successor for successor in state.superseded_by if successor in visible_ids)
        document = DetailedDocument(
            **asdict(replace(listed, superseded_by=successors)),
            label=write_label(state, listed.due_on, now),
            reviewed_by=reviewers.get(state.id) or None,
            changes=_summarise_change(state, texts.get(state.id)) if may_read else None,
            review_url=build_review_url(state.id),
        )
        documents.append(document)
    return documents


def build_review_url(public_id: str) -> str:
    return absolute(document_path(public_id))


def _find_reviewers(states: Sequence[DocumentState]) -> dict[str, str | None]:
    """By the document's id. Nobody is credited with a later confirmation that has no review on record."""
    reviews = Review.objects.not_overtaken().filter(document=OuterRef("pk"))
    latest_reviewer = Subquery(reviews.order_by("-reviewed_at", "-pk").values("reviewer")[:1])
    documents = Document.objects.with_ids([state.id for state in states if state.tracked])
    return dict(documents.annotate(reviewer=latest_reviewer).values_list("public_id", "reviewer"))


def _summarise_change(state: DocumentState, details: ChangeDetails | None) -> ChangeSummary | None:
    change = state.change_since_review
    if change is None or not state.changed_since_review:
        return None

    edits = [ChangeEdit(edit.author or None, edit.day, edit.message or None) for edit in list_edits(change, details)]
    return ChangeSummary(
        words_added=change.words_added,
        words_removed=change.words_removed,
        share=change.share,
        edits=edits,
        link=web_link(change.link) or None,
        text=_describe_text(details) if details else None,
    )


def _describe_text(details: ChangeDetails) -> ChangedText:
    return ChangedText(
        passages=[_describe_passage(passage) for passage in details.passages],
        is_cut=details.is_cut,
        links_added=details.links_added,
        links_removed=details.links_removed,
    )


def _describe_passage(passage: Passage) -> ChangedPassage:
    before = "".join(span.text for span in passage.spans if span.kind != "added")
    after = "".join(span.text for span in passage.spans if span.kind != "removed")
    return ChangedPassage(passage.heading or None, before.strip(), after.strip())
