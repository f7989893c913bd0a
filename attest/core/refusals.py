"""Presents a refusal or an outage: as an RFC 9457 problem document under /api/, else as a page."""

import logging
import math
import sys
import time
from http import HTTPStatus
from typing import Any

import msgspec
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from rest_framework.exceptions import APIException

from attest.core import outages
from attest.core.errors import Refused, SentTwice, TooManyRequests

PROBLEM_JSON = "application/problem+json"
PATHS_FOR_PROGRAMS = ("/api/v1/", "/metrics")
# The key in a request's META for the time at which it began to wait for a thread.
QUEUED_AT = "attest.queued_at"
QUEUE_SECONDS_IN_OUTAGE = 2

logger = logging.getLogger(__name__)


class Problem(msgspec.Struct, frozen=True):
    type: str
    title: str
    status: int
    detail: str
    field: str | None


def refuse(request: HttpRequest, status: int, detail: str, field: str | None = None) -> HttpResponse:
    problem = Problem(type="about:blank", title=HTTPStatus(status).phrase, status=status, detail=detail, field=field)

    if request.path.startswith(PATHS_FOR_PROGRAMS):
        response = HttpResponse(msgspec.json.encode(problem), content_type=PROBLEM_JSON, status=status)
        if status == HTTPStatus.UNAUTHORIZED:
            response["WWW-Authenticate"] = "Bearer"
        return response

    # Without the request, a server error's page needs no session and so no database.
    page_request = request if status < HTTPStatus.INTERNAL_SERVER_ERROR else None
    page = render_to_string("refusal.html", {"problem": problem}, page_request)
    return HttpResponse(page, status=status)


def refuse_for_outage(request: HttpRequest, error: BaseException) -> HttpResponse:
    logger.error("Database outage: %s", error)
    outages.note(error)
    detail = outages.describe(error)
    if request.method not in ("GET", "HEAD"):
        detail += " Before you repeat a change, check whether it was saved."
    return refuse(request, 503, detail)


def _was_queued_behind_outage(request: HttpRequest) -> bool:
    """If each such request waited for the database in its turn, the last of a long queue would wait for minutes."""
    queued_at = request.META.get(QUEUED_AT, math.inf)
    return bool(queued_at < outages.latest.at and time.monotonic() - queued_at > QUEUE_SECONDS_IN_OUTAGE)


class RefusalMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if _was_queued_behind_outage(request):
            return refuse(request, 503, outages.latest.description)

        # Django's own limit leaves out uploaded files.
        length = int(request.META.get("CONTENT_LENGTH") or 0)
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if length > limit and request.path != reverse("upload"):
            return refuse(request, 413, f"A request body may be at most {limit // 2**20} MiB.")
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Refused):
            response = refuse(request, error.status, str(error), error.field)
            if isinstance(error, TooManyRequests):
                response["Retry-After"] = error.retry_after
            return response
        if isinstance(error, SentTwice):
            messages.warning(request, str(error))
            return HttpResponseRedirect(request.get_full_path())
        if isinstance(error, outages.OUTAGES):
            return refuse_for_outage(request, error)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Django's 405 has no body, and people meet it by Back or a bookmark."""
        if response.status_code != HTTPStatus.METHOD_NOT_ALLOWED or response.content or request.method != "GET":
            return response
        page = refuse(request, response.status_code, "This address belongs to a button. Opening it did nothing.")
        page["Allow"] = response["Allow"]
        return page


def api_exception_handler(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    """Present DRF's own refusals. Any other exception goes on to the middleware."""
    if isinstance(error, APIException):
        return refuse(context["request"], error.status_code, str(error.detail))
    return None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, TooManyFieldsSent):
        return refuse(request, 400, "A request may hold at most 10,000 values.")
    return refuse(request, 400, "The request could not be read.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 403, "You may not do this.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 404, "There is nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    """An error in a middleware, such as in reading the session, comes here without passing `process_exception`."""
    error = sys.exception()
    if isinstance(error, outages.OUTAGES):
        return refuse_for_outage(request, error)
    return refuse(request, 500, "Something went wrong on our side. The server's log has the details.")
