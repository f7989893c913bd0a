"""Presents a refusal or an outage: as an RFC 9457 problem document under /api/, else as a page."""

import logging
from http import HTTPStatus
from typing import Any

import msgspec
from django.conf import settings
from django.core.exceptions import TooManyFieldsSent
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from rest_framework.exceptions import APIException

from attest.core import outages
from attest.core.errors import Refused, TooLarge

PROBLEM_JSON = "application/problem+json"
logger = logging.getLogger(__name__)


class Problem(msgspec.Struct, frozen=True):
    type: str
    title: str
    status: int
    detail: str
    field: str | None


def refuse(request: HttpRequest, status: int, detail: str, field: str | None = None) -> HttpResponse:
    problem = Problem("about:blank", HTTPStatus(status).phrase, status, detail, field)
    if request.path.startswith(("/api/v1/", "/metrics")):
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
        return HttpResponse(msgspec.json.encode(problem), PROBLEM_JSON, status, headers=headers)
    # Without the request, the page needs no session and so no database.
    page = render_to_string("refusal.html", {"problem": problem}, request if status < 500 else None)
    return HttpResponse(page, status=status)


def too_large() -> TooLarge:
    return TooLarge(f"A request body may be at most {settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MiB.")


class RefusalMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        """Django's own limit leaves out uploaded files, which it would spool to disk for anyone."""
        length = int(request.META.get("CONTENT_LENGTH") or 0)
        if length > settings.DATA_UPLOAD_MAX_MEMORY_SIZE and request.path != reverse("upload"):
            return self.process_exception(request, too_large())
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Refused):
            return refuse(request, error.status, str(error), error.field)
        if isinstance(error, outages.OUTAGES):
            logger.error("Database outage: %s", error)
            return refuse(request, 503, outages.describe(error))
        return None


def api_exception_handler(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    """DRF's own refusals. Any other exception goes on to the middleware."""
    return refuse(context["request"], error.status_code, str(error.detail)) if isinstance(error, APIException) else None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, TooManyFieldsSent):
        return refuse(request, 400, "A request may hold at most 10,000 values.")
    return refuse(request, 400, "The request could not be read.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 403, "You may not do this.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 404, "There is nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    return refuse(request, 500, "Something went wrong on our side. The server's log has the details.")
