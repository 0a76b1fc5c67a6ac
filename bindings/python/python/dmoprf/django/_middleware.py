"""Answers for a password that could not be checked or set."""

import math

from django.http import HttpRequest, HttpResponse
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
from ._hasher import logger

PAGE = (
    '<!DOCTYPE html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    "<title>{0}</title><p>{0}</p>"
)


class Middleware(MiddlewareMixin):
    """For MIDDLEWARE. It answers a view's throttle with 429, and its outage with 503.

    The site's own `429.html` or `503.html` is used if there is one.
    """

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

        try:
            template = loader.get_template(f"{status}.html")
        except TemplateDoesNotExist:
            page: str = format_html(PAGE, message)
        else:
            page = template.render({"message": message, "retry_after": retry_after}, request)
        response = HttpResponse(page, status=status)
        if retry_after is not None:
            response["Retry-After"] = retry_after
        add_never_cache_headers(response)
        return response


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
