"""Answers for a password that could not be checked or set."""

import math

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template import TemplateDoesNotExist, loader
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from .. import (
    BadRecord,
    Error,
    PasswordEmpty,
    PasswordTooLong,
    Throttled,
    Unavailable,
    UnknownKey,
    WrongPassword,
)
from . import _requests
from ._hasher import logger

PAGE = (
    '<!DOCTYPE html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    "<title>{0}</title><p>{0}</p>"
)
CODES = {400: "invalid_password", 429: "throttled", 503: "unavailable"}


class Middleware(MiddlewareMixin):
    """For MIDDLEWARE. It answers a view's throttle with 429, and its outage with 503.

    An API gets JSON. A page is the site's own `429.html` or `503.html`, if there is one.
    """

    def process_request(self, request: HttpRequest) -> None:
        _requests.begin(request)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        _requests.end()
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Error) or isinstance(exception, WrongPassword):
            return None
        # Django mails the admins a 503's request, and this view may not have marked its fields.
        request.sensitive_post_parameters = "__ALL__"  # type: ignore[attr-defined]
        wait = exception.retry_after if isinstance(exception, Throttled | Unavailable) else None
        retry_after = None if wait is None else max(1, math.ceil(wait))
        status, message = _explain(exception, retry_after)
        log = logger.error if status == 503 else logger.warning
        log("A password could not be checked or set: %s", exception)

        if _wants_json(request):
            response = _json(status, message)
        else:
            response = _page(request, status, message, retry_after)
        if retry_after is not None:
            response["Retry-After"] = retry_after
        add_never_cache_headers(response)
        return response


def _wants_json(request: HttpRequest) -> bool:
    """The first of the two that Accept names, or else whatever the request or its view speaks."""
    for kind in request.accepted_types:
        if kind.sub_type == "html":
            return request.GET.get("format") == "json"  # REST Framework's way to ask.
        if kind.sub_type.rpartition("+")[2] == "json":
            return True
    view = getattr(request.resolver_match, "func", None)
    is_rest_framework = hasattr(getattr(view, "cls", None), "renderer_classes")
    is_headless = hasattr(getattr(request, "allauth", None), "headless")
    return is_rest_framework or is_headless or request.content_type == "application/json"


def _json(status: int, message: str) -> HttpResponse:
    """REST Framework's clients read `detail`, and headless allauth's the rest."""
    errors = [{"code": CODES[status], "message": message}]
    return JsonResponse({"detail": message, "status": status, "errors": errors}, status=status)


def _page(request: HttpRequest, status: int, message: str, retry_after: int | None) -> HttpResponse:
    try:
        template = loader.get_template(f"{status}.html")
    except TemplateDoesNotExist:
        return HttpResponse(format_html(PAGE, message), status=status)
    page = template.render({"message": message, "retry_after": retry_after}, request)
    return HttpResponse(page, status=status)


def _explain(error: Error, retry_after: int | None) -> tuple[int, str]:
    """The status, and words for a visitor. The error's own words are for the operator."""
    if isinstance(error, Throttled) and retry_after is not None:
        minutes = math.ceil(retry_after / 60)
        return 429, ngettext(
            "Too many attempts. Try again in %d minute.",
            "Too many attempts. Try again in %d minutes.",
            minutes,
        ) % minutes
    if isinstance(error, Throttled):
        return 429, _("Too many attempts. If this lasts, reset your password.")
    if isinstance(error, PasswordTooLong):
        return 400, _("That password is too long. Go back and choose a shorter one.")
    if isinstance(error, PasswordEmpty):
        return 400, _("The password is empty. Go back and choose one.")
    if isinstance(error, BadRecord | UnknownKey):
        return 503, _("This account's password cannot be checked. Reset it, or contact the site.")
    return 503, _("Passwords cannot be checked or changed right now. Try again in a few minutes.")
