"""The factors endpoint as DRF's tutorial would have it: a serializer, and queries for the token and the documents."""

# Django must be set up before its models are imported.
# ruff: noqa: E402

import os
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import path

os.environ["DJANGO_SETTINGS_MODULE"] = "attest.settings"
settings.ROOT_URLCONF = __name__
application = get_wsgi_application()

from rest_framework import negotiation, parsers, renderers, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from attest.core.clock import clock
from attest.documents.models import Document
from scoring.factor import factor
from scoring.facts import Facts
from scoring.policy import read_policy

# All that a factor depends on.
COLUMNS = (
    "public_id",
    "base_status",
    "approval_state",
    "doc_class",
    "updated_at",
    "version_state",
    "reviewed_at",
    "review_interval",
    "needs_changes",
    "changed_since_review",
)


class FactorsSerializer(serializers.Serializer):
    ids = serializers.ListField(child=serializers.CharField())


class FactorsView(views.APIView):
    scope = "factors:read"
    content_negotiation_class = negotiation.DefaultContentNegotiation
    parser_classes = [parsers.JSONParser]
    renderer_classes = [renderers.JSONRenderer]

    def post(self, request: Request) -> Response:
        serializer = FactorsSerializer(data=request.data)
        serializer.is_valid(raise_exception=True)

        policy = read_policy()
        profile = policy.profile()
        now = clock()

        factors = {}
        for row in Document.objects.filter(public_id__in=serializer.validated_data["ids"]).values(*COLUMNS):
            facts = build_facts(**row)
            factors[facts.id] = factor(facts, policy, profile, now)
        return Response({"factors": factors})


def build_facts(public_id: str, base_status: str, approval_state: Any, **columns: Any) -> Facts:
    # A document with a successor is retired too. Its status says so, which saves a query for successors.
    if base_status == "retired":
        approval_state = "retired"
    return Facts(id=public_id, approval_state=approval_state or None, **columns)


urlpatterns = [path("api/v1/factors", FactorsView.as_view())]
