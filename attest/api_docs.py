"""The OpenAPI document, and drf-spectacular's Swagger UI page for it."""

from functools import cache
from typing import Any

from csp.decorators import csp_update
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.views import SpectacularSwaggerSplitView
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from attest.accounts.api import BearerAuthentication
from attest.core.refusals import refuse

# The split view serves its script from an address of its own, so the page needs no inline script.
swagger_ui = SpectacularSwaggerSplitView.as_view(template_name="api_docs.html", authentication_classes=[])


@cache
def build_document() -> dict[str, Any]:
    return dict(SchemaGenerator().get_schema(public=True))


@login_not_required
def schema(request: HttpRequest) -> HttpResponse:
    """Serve the document to any token, and to anyone signed in."""
    if not request.user.is_authenticated:
        try:
            BearerAuthentication().authenticate(Request(request))
        except AuthenticationFailed as error:
            return refuse(request, 401, str(error))
    return JsonResponse(build_document(), json_dumps_params={"indent": 2})


# Swagger UI's style sheet holds its icons as data: URLs.
@csp_update({"img-src": ["'self'", "data:"]})
def page(request: HttpRequest) -> HttpResponseBase:
    """A plain view needs a sign-in, from which DRF's views exempt themselves."""
    return swagger_ui(request)
