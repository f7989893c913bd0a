from django.urls import include, path

from attest import api_docs, probes
from attest.demo import views as demo_views

urlpatterns = [
    path("healthz", probes.liveness, name="healthz"),
    path("readyz", probes.readiness, name="readyz"),
    path("api/v1/schema", api_docs.schema, name="schema"),
    path("api/docs", api_docs.page, name="api-docs"),
    path("demo", demo_views.page, name="demo"),
    path("", include("attest.accounts.urls")),
    path("", include("attest.documents.urls")),
    path("", include("attest.retrieval.urls")),
    path("", include("attest.notifications.urls")),
    path("", include("attest.imports.urls")),
    path("", include("attest.connectors.urls")),
    path("", include("attest.triage.urls")),
    path("", include("attest.policy.urls")),
    path("", include("attest.reports.urls")),
    path("", include("attest.doctor.urls")),
]

handler400 = "attest.core.refusals.bad_request"
handler403 = "attest.core.refusals.forbidden"
handler404 = "attest.core.refusals.not_found"
handler500 = "attest.core.refusals.server_error"
