from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path

from attest.accounts import views
from attest.accounts.auth import views as sign_in

urlpatterns = [
    path("sign-in", sign_in.page, name="sign-in"),
    path("sign-in/code", sign_in.by_code, name="sign-in-code"),
    path("sign-in/link/<str:secret>", sign_in.by_link, name="sign-in-link"),
    path("sign-in/oidc", sign_in.to_provider, name="sign-in-provider"),
    path("sign-in/oidc/callback", sign_in.from_provider, name="sign-in-return"),
    path("sign-out", login_not_required(LogoutView.as_view(next_page="sign-in")), name="sign-out"),
    path("account", views.account, name="account"),
    path("account/tokens", views.own_tokens, name="own-tokens"),
    path("people/tokens", views.all_tokens, name="tokens"),
]
