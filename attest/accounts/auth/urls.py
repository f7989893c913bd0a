from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path

from attest.accounts.auth import views

urlpatterns = [
    path("sign-in", views.sign_in, name="sign-in"),
    path("sign-in/code", views.sign_in_by_code, name="sign-in-code"),
    path("sign-in/link/<str:secret>", views.sign_in_by_link, name="sign-in-link"),
    path("sign-in/oidc", views.oidc_start, name="sign-in-provider"),
    path("sign-in/oidc/callback", views.oidc_callback, name="sign-in-return"),
    path("sign-out", login_not_required(LogoutView.as_view(next_page="sign-in")), name="sign-out"),
]
