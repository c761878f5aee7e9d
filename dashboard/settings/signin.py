"""Passwords, throttling and single sign-on."""

SIGNIN_APPS = ["allauth", "allauth.account"]
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"
