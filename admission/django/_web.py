"""Refusals as answers: those of a view, and those of REST framework."""

import contextlib
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse

from admission._core import ANONYMOUS, Identity, acting_as
from admission.django._guard import GUARDS
from fault import Fault, Internal, Invalid, Unavailable


def column_of(fault: Fault) -> str:
    return (fault.field or "").removeprefix("spec.").split(".")[0].split("[")[0]


def _field_name(column: str) -> str:
    """`zone` for `zone_id`."""
    fields = (each for guard in GUARDS.values() for kind in guard.kinds for each in kind.table.model._meta.fields)
    return next((each.name for each in fields if each.attname == column), column)


def sentence(fault: Fault) -> str:
    return ": ".join(filter(None, (fault.resource, _field_name(column_of(fault)), fault.message)))


def _headers(fault: Fault) -> dict[str, str]:
    return {"Retry-After": "1"} if isinstance(fault, Unavailable) else {}


def refusal_in(error: Exception) -> Fault | None:
    """A `save` may call `full_clean`. A rule that crashed is a bug, which Django must log and keep from the caller."""
    fault = error.__cause__ if isinstance(error, ValidationError) else error
    return fault if isinstance(fault, Fault) and fault.status != Internal.status else None


class Middleware:
    """Names `request.user` as the caller of a request's writes, and answers a refusal with its message."""

    sync_capable = async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self._get_response = get_response
        if iscoroutinefunction(get_response):
            markcoroutinefunction(self)

    def __call__(self, request: HttpRequest) -> Any:
        if iscoroutinefunction(self):
            return self._call_async(request)
        with acting_as(_Caller(request)):
            return self._get_response(request)

    async def _call_async(self, request: HttpRequest) -> Any:
        with acting_as(_Caller(request)):
            return await self._get_response(request)

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if (error := refusal_in(exception)) is None:
            return None
        sentences = [*map(sentence, error.leaves())]
        if request.method == "POST" and request.resolver_match and "admin" in request.resolver_match.app_names:
            for each in sentences:
                messages.error(request, f"Refused: {each}")
            return HttpResponseRedirect(request.build_absolute_uri())
        status, headers = error.status, _headers(error) | {"X-Content-Type-Options": "nosniff"}
        if request.get_preferred_type(["application/json", "application/problem+json", "text/html"]) == "text/html":
            return HttpResponse("\n".join(sentences), "text/plain; charset=utf-8", status, headers=headers)
        return JsonResponse(error.to_problem(), content_type="application/problem+json", status=status, headers=headers)


class _Caller:
    """It looks at each write, because a view may log someone in, as REST framework does."""

    def __init__(self, request: HttpRequest) -> None:
        self._request, self._identity = request, ANONYMOUS
        self._user: Any = None

    def __call__(self) -> Identity:
        user: Any = getattr(self._request, "user", None)
        if user is not self._user:
            self._user, self._identity = user, ANONYMOUS  # finding the user may itself write
            if user is not None and user.is_authenticated:
                groups = [each.name for each in user.groups.all()] if hasattr(user, "groups") and user.pk else []
                self._identity = Identity(str(user.get_username() or user.pk), tuple(groups), uid=str(user.pk))
        return self._identity


def exception_handler(exception: Exception, context: dict[str, Any]) -> Any:
    """REST framework's `EXCEPTION_HANDLER`, which also answers refusals: 400 with errors by field, 403, 409 or 503."""
    from rest_framework import exceptions, settings, views

    if (error := refusal_in(exception)) is None:
        return views.exception_handler(exception, context)
    if isinstance(error, Invalid):
        names, errors = _serializer_names(context.get("view")), defaultdict(list)
        for each in error.leaves():
            column = getattr(error, "relation", None) or column_of(each)
            name = names.get(column) or names.get(_field_name(column)) or _field_name(column)
            message = f"{each.resource}: {each.message}" if each.resource else each.message
            errors[name or settings.api_settings.NON_FIELD_ERRORS_KEY].append(
                exceptions.ErrorDetail(message, each.code)
            )
        answer = exceptions.ValidationError(dict(errors))
    else:
        answer = exceptions.APIException("; ".join(map(sentence, error.leaves())), error.code)
        answer.status_code = error.status
    response = views.exception_handler(answer, context)  # which also rolls back an atomic request
    for header, value in _headers(error).items():
        response[header] = value
    return response


def _serializer_names(view: Any) -> dict[str, str]:
    """The name that the API has for each attribute, if the view has a serializer."""
    with contextlib.suppress(AttributeError, AssertionError):
        return {each.source: name for name, each in view.get_serializer().fields.items() if not each.read_only}
    return {}
