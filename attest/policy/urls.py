from django.urls import path

from attest.policy.views import editor, shadow, versions, why

urlpatterns = [
    path("policy", versions.policy_in_force, name="policy"),
    path("policy/edit", editor.edit_policy, name="edit-policy"),
    path("policy/curves", editor.preview_curves, name="policy-curves"),
    path("policy/versions", versions.list_versions, name="policy-versions"),
    path("policy/shadow", shadow.live_shadow, name="live-shadow"),
    path("policy/why", why.explain_order, name="why"),
]
