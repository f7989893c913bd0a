"""The factors endpoint as DRF's tutorial would have it: a serializer, and queries for the token and the documents."""

import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import path
from rest_framework.request import Request

os.environ["DJANGO_SETTINGS_MODULE"] = "attest.settings"
settings.ROOT_URLCONF = __name__
application = get_wsgi_application()

from rest_framework import negotiation, parsers, renderers, response, serializers, views  # noqa: E402

from attest.core.clock import clock  # noqa: E402
from attest.documents.state import decode
from attest.documents.models import Document
from scoring.factor import factor  # noqa: E402
from scoring.policy import read_policy  # noqa: E402


class Ids(serializers.Serializer):
    ids = serializers.ListField(child=serializers.CharField())


class Factors(views.APIView):
    scope = "factors:read"
    content_negotiation_class = negotiation.DefaultContentNegotiation
    parser_classes = [parsers.JSONParser]
    renderer_classes = [renderers.JSONRenderer]

    def post(self, request: Request) -> response.Response:
        asked = Ids(data=request.data)
        asked.is_valid(raise_exception=True)
        policy, now = read_policy(), clock()
        entries = Document.objects.filter(id__in=asked.validated_data["ids"])
        factors = {entry.id: factor(decode(entry.state), policy, policy.profile(), now) for entry in entries}
        return response.Response({"factors": factors})


urlpatterns = [path("api/v1/factors", Factors.as_view())]
