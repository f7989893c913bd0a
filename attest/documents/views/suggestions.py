"""What `suggestions.js` offers while someone types. Each answer is a list of texts that the field reads back."""

from django.http import JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from attest.accounts.access import SignedInRequest
from attest.documents import permissions
from attest.documents.limits import check_text
from attest.documents.pickers import successor_field
from attest.documents.pickers.directory import Directory


@require_safe
@never_cache
def owners(request: SignedInRequest, *, teams: bool) -> JsonResponse:
    contacts = Directory(request.user).suggest(_read_query(request), teams=teams)
    return JsonResponse({"suggestions": [contact.label for contact in contacts]})


@require_safe
@never_cache
def documents(request: SignedInRequest) -> JsonResponse:
    found = successor_field.suggest(_read_query(request), permissions.visible_to(request.user))
    return JsonResponse({"suggestions": [successor_field.label(document) for document in found]})


def _read_query(request: SignedInRequest) -> str:
    return check_text(request.GET.get("q", ""), "title")
