from django.urls import path

from attest.policy import instrument_pages, policy_pages

urlpatterns = [
    path("policy", policy_pages.in_force, name="policy"),
    path("policy/edit", policy_pages.edit, name="edit-policy"),
    path("policy/curves", policy_pages.drawn, name="policy-curves"),
    path("policy/versions", policy_pages.versions, name="policy-versions"),
    path("policy/shadow", instrument_pages.shadow, name="live-shadow"),
    path("policy/why", instrument_pages.why, name="why"),
]
