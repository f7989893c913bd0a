"""What an orchestrator asks. Neither answer needs a token or says anything about the register."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse

from attest.core import outages
from attest.history.log import head


@login_not_required
def liveness(request: HttpRequest) -> JsonResponse:
    """Answer for as long as the process lives."""
    return JsonResponse({"status": "ok"})


@login_not_required
def readiness(request: HttpRequest) -> JsonResponse:
    """Say whether the database can be read."""
    try:
        head()
    except outages.OUTAGES as error:
        outages.note(error)
        return JsonResponse({"status": "no database"}, status=503)
    return JsonResponse({"status": "ok"})
