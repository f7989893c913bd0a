from django.urls import path

from attest.triage.views import audit, rules, shortlist

urlpatterns = [
    path("triage", rules.class_rules, name="class-rules"),
    path("triage/audit", audit.class_audit, name="class-audit"),
    path("triage/documents", shortlist.documents_that_matter, name="documents-that-matter"),
]
