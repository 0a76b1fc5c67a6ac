"""The packages that sites run beside Django, set up as their own manuals say."""

APPS = [
    "allauth",
    "allauth.account",
    "allauth.headless",
    "allauth.idp.oidc",
    "axes",
    "oauth2_provider",
    "rest_framework",
    "rest_framework_simplejwt.token_blacklist",
]
MIDDLEWARE = ["allauth.account.middleware.AccountMiddleware", "axes.middleware.AxesMiddleware"]
AXES_BACKEND = "axes.backends.AxesStandaloneBackend"


class NoMigrations(dict):
    """Making the tables at once takes a fraction of the time."""

    def __contains__(self, label):
        return True

    def __missing__(self, label):
        return None


def added_to(settings):
    return {
        "INSTALLED_APPS": settings["INSTALLED_APPS"] + APPS,
        "MIDDLEWARE": settings["MIDDLEWARE"] + MIDDLEWARE,
        "MIGRATION_MODULES": NoMigrations(),
        "ACCOUNT_LOGIN_METHODS": {"username", "email"},
        "ACCOUNT_LOGIN_BY_CODE_ENABLED": True,
        "ACCOUNT_EMAIL_VERIFICATION": "none",
        "ACCOUNT_RATE_LIMITS": False,
        "OAUTH2_PROVIDER": {"CLIENT_SECRET_HASHER": "pbkdf2_sha256"},
        "REST_FRAMEWORK": {
            "DEFAULT_AUTHENTICATION_CLASSES": [
                "rest_framework_simplejwt.authentication.JWTAuthentication",
                "rest_framework.authentication.BasicAuthentication",
            ]
        },
        "SIMPLE_JWT": {"CHECK_REVOKE_TOKEN": True},
    }


def urls():
    from django.urls import include, path
    from rest_framework.decorators import api_view
    from rest_framework.response import Response
    from rest_framework_simplejwt.views import TokenObtainPairView

    @api_view()
    def me(request):
        return Response(str(request.user))

    return [
        path("allauth/", include("allauth.urls")),
        path("headless/", include("allauth.headless.urls")),
        path("oauth/", include("oauth2_provider.urls")),
        path("api/token/", TokenObtainPairView.as_view()),
        path("api/me/", me),
    ]
