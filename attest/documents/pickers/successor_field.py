"""The field in which the documents that replace a retired one are named."""

from typing import Any

from django.utils.text import Truncator

from attest.core.clock import clock
from attest.core.errors import Refused
from attest.documents import permissions
from attest.documents.lookup import find_document
from attest.documents.models import Document, DocumentQuerySet
from attest.documents.pickers.directory import MAX_SIMILAR, MAX_SUGGESTIONS, Directory
from attest.documents.pickers.questions import PickerField, PickerForm, Question, SuggestingInputs
from attest.documents.search import Search, find_matches

MAX_TITLE_LENGTH = 120


class SuccessorsField(PickerField):
    """Titles, ids or URLs. It asks before it takes a document that a reader should not be sent to."""

    widget = SuggestingInputs("documents", {"placeholder": "A title, an id or a URL"})
    retiring: Document  # set by the form

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)

    def choose(self, text: str, form: PickerForm) -> str:
        """Returns their ids, one to a line."""
        return "\n".join(form.choose(self, line.strip()) for line in text.splitlines() if line.strip())

    def identify(self, text: str, directory: Directory) -> str | Question:
        visible = permissions.visible_to(directory.viewer)
        document = find_document(text, visible) or find_document(_read_label(text), visible)
        if document is None:
            matches = _search(text, visible.exclude(pk=self.retiring.pk))
            same_title = list(matches.filter(title__iexact=text)[:MAX_SUGGESTIONS])
            if len(same_title) != 1:
                return _ask_which(text, same_title or list(matches[:MAX_SIMILAR]))
            document = same_title[0]

        if document == self.retiring or not _find_drawback(document):
            return document.public_id  # the review refuses a document as its own successor

        replacements = visible.filter(predecessions__document=document).exclude(pk=self.retiring.pk)
        options = _label_options(list(replacements[:MAX_SIMILAR]))
        options[document.public_id] = f"{label(document)} all the same"
        warning = f"“{document.name}” {_find_drawback(document)}. What should readers be sent to?"
        return Question(text, warning, options)


def suggest(text: str, visible: DocumentQuerySet) -> list[Document]:
    return list(_search(text, visible).exclude(base_status="retired")[:MAX_SUGGESTIONS])


def label(document: Document) -> str:
    """One line that `SuccessorsField` reads back as this document."""
    title = Truncator(" ".join(document.title.split())).chars(MAX_TITLE_LENGTH)
    return f"{title} <{document.public_id}>" if title else document.public_id


def _read_label(text: str) -> str:
    return text.rpartition(" <")[2].removesuffix(">") if text.endswith(">") else text


def _search(text: str, among: DocumentQuerySet) -> DocumentQuerySet:
    return find_matches(Search(q=text), among, clock().today).order_by("public_id")


def _ask_which(text: str, documents: list[Document]) -> Question:
    if not documents:
        raise Refused(f"There is no document {text[:200]!r} to be the successor.")
    return Question(text, f"Which document do you mean by “{text}”?", _label_options(documents))


def _label_options(documents: list[Document]) -> dict[str, str]:
    options = {}
    for document in documents:
        drawback = _find_drawback(document)
        options[document.public_id] = f"{label(document)}, which {drawback}" if drawback else label(document)
    return options


def _find_drawback(document: Document) -> str:
    if document.retired:
        return "is retired"
    if document.base_status == "draft":
        return "is a draft"
    return "has left its source" if document.gone else ""
