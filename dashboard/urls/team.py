from allauth.account.views import LogoutView
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.urls import URLPattern, URLResolver, path

from dashboard.accounts import views
from dashboard.admin import site

urlpatterns: list[URLPattern | URLResolver] = [
    path("accounts/login/", views.SignInView.as_view(), name="account_login"),
    # Open to people with no role, who could otherwise never sign out.
    path("accounts/logout/", login_not_required(LogoutView.as_view()), name="account_logout"),
    path("accounts/first-admin/<str:token>/", views.first_admin, name="first-admin"),
    path("accounts/set-password/<int:person_id>/<str:token>/", views.set_password, name="set-password"),
    path("accounts/profile/", views.profile, name="profile"),
    path("accounts/profile/password/", views.change_password, name="profile-password"),
    path("accounts/profile/tokens/", views.create_token, name="profile-token"),
    path("accounts/profile/tokens/<int:token_id>/revoke/", views.revoke_token, name="profile-revoke"),
    path("admin/", site.urls),
]

if settings.CODEACT_OIDC_ISSUER:
    from dashboard.accounts import signon

    _provider = {"provider_id": settings.CODEACT_OIDC_PROVIDER_ID}
    urlpatterns += [
        path("accounts/sso/", signon.start, _provider, name="openid_connect_login"),
        path("accounts/sso/callback/", signon.finish, _provider, name="openid_connect_callback"),
    ]
