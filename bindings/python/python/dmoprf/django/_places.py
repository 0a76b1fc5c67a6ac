"""The tables that keep session hashes."""

import base64
import pickle
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from hashlib import sha256
from importlib import import_module
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.contrib.auth import HASH_SESSION_KEY, SESSION_KEY, get_user_model
from django.contrib.sessions.backends import cached_db, db
from django.core.cache import caches
from django.core.cache.backends.db import DatabaseCache
from django.core.exceptions import ValidationError
from django.db import connections, models, router, transaction
from django.utils import timezone

ALLAUTH_KEY = "user_auth_hash"
CLOCK_SKEW = timedelta(seconds=2)

Data = dict[str, Any]


@dataclass(frozen=True)
class Mark:
    """Where a row's data keeps one user's session hash."""

    holder: Data
    key: str
    user: Any

    def form_of(self, session_hash: str) -> str:
        is_allauth = self.key == ALLAUTH_KEY
        return sha256(session_hash.encode()).hexdigest() if is_allauth else session_hash


class Place(ABC):
    def __init__(self, rows: Any) -> None:
        self.rows = rows

    @abstractmethod
    def read(self, row: Any) -> Data | None:
        """None if the site itself could not read it."""

    @abstractmethod
    def write(self, row: Any, data: Data) -> None: ...

    def saved_since(self, time: datetime) -> Any:
        """As many of those rows as an index finds."""
        return self.rows.none()

    def marks(self, row: Any, data: Data) -> Iterator[Mark]:
        with suppress(KeyError, ValidationError):
            yield Mark(data, HASH_SESSION_KEY, _user_key(data[SESSION_KEY]))
        yield from _pending_logins(data)


class Sessions(Place):
    def __init__(self, rows: Any, store: Any) -> None:
        super().__init__(rows)
        self.store = store

    def read(self, row: Any) -> Data | None:
        data: Data = self.store().decode(row.session_data)
        # `decode` gives an empty session for a bad signature too.
        is_empty = row.session_data.split(":")[0] == self.store().encode({}).split(":")[0]
        return data if data or is_empty else None

    def write(self, row: Any, data: Data) -> None:
        self.rows.filter(pk=row.pk).update(session_data=self.store().encode(data))
        if issubclass(self.store, cached_db.SessionStore):
            cache = caches[settings.SESSION_CACHE_ALIAS]
            forget = partial(cache.delete, self.store.cache_key_prefix + row.session_key)
            transaction.on_commit(forget, using=self.rows.db)

    def saved_since(self, time: datetime) -> Any:
        age = timedelta(seconds=self.store().get_session_cookie_age())
        return self.rows.filter(
            expire_date__range=(time + age - CLOCK_SKEW, timezone.now() + age + CLOCK_SKEW)
        )


class CachedSessions(Place):
    """Sessions in a DatabaseCache, in that backend's own encoding."""

    def read(self, row: Any) -> Data:
        return dict(pickle.loads(base64.b64decode(row.value)))

    def write(self, row: Any, data: Data) -> None:
        self.rows.filter(pk=row.pk).update(value=base64.b64encode(pickle.dumps(data)).decode())


class ProviderTokens(Place):
    """The tokens that allauth issues as an OpenID provider."""

    def read(self, row: Any) -> Data:
        return row.data or {}

    def write(self, row: Any, data: Data) -> None:
        self.rows.filter(pk=row.pk).update(data=data)

    def saved_since(self, time: datetime) -> Any:
        newest = self.rows.order_by("-pk").values_list("pk", "created_at")[:1000]
        return self.rows.filter(pk__in=[pk for pk, made in newest if made >= time - CLOCK_SKEW])

    def marks(self, row: Any, data: Data) -> Iterator[Mark]:
        yield Mark(data, ALLAUTH_KEY, row.user_id)


def session_store() -> Any:
    return import_module(settings.SESSION_ENGINE).SessionStore


def find_places(database: str | None) -> list[Place]:
    """Those that the site has, in this database, or else wherever its routers put them."""
    places: list[Place] = []
    store = session_store()
    # A site that has changed its engine may still have rows of the stock one.
    db_store = store if issubclass(store, db.SessionStore) else db.SessionStore
    if db_store.get_model_class is not db.SessionStore.get_model_class or apps.is_installed(
        "django.contrib.sessions"
    ):
        places.append(Sessions(rows_of(db_store.get_model_class(), database), db_store))
    if prefix := getattr(store, "cache_key_prefix", None):
        cache = caches[settings.SESSION_CACHE_ALIAS]
        if isinstance(cache, DatabaseCache):
            entries = rows_of(_cache_model(cache), database)
            places.append(CachedSessions(entries.filter(pk__startswith=cache.make_key(prefix))))
    if apps.is_installed("allauth.idp.oidc"):
        places.append(ProviderTokens(rows_of(apps.get_model("allauth_idp_oidc.Token"), database)))
    return [place for place in places if exists(place.rows)]


def rows_of(model: Any, database: str | None) -> Any:
    return model._base_manager.using(database or router.db_for_write(model))


def exists(rows: Any) -> bool:
    """Whether their table does. An app may be listed and never migrated."""
    tables = connections[rows.db].introspection.table_names(include_views=True)
    return rows.model._meta.db_table in tables


def _cache_model(cache: Any) -> Any:
    class CacheEntry(models.Model):
        cache_key: Any = models.CharField(primary_key=True, max_length=255)
        value: Any = models.TextField()

        class Meta:
            apps = Apps()  # Apart from the site's models.
            app_label = "django_cache"
            db_table = cache.cache_model_class._meta.db_table

    return CacheEntry


def _pending_logins(data: Data) -> Iterator[Mark]:
    """allauth keeps a hash in each login that waits for a code or a second factor."""
    for part in data.values():
        if not isinstance(part, dict):
            continue
        if part.get(ALLAUTH_KEY):
            from allauth.account.utils import url_str_to_user_pk

            if part.get("user_pk"):
                yield Mark(part, ALLAUTH_KEY, url_str_to_user_pk(part["user_pk"]))
            elif part.get("user_id"):
                yield Mark(part, ALLAUTH_KEY, _user_key(part["user_id"]))
        yield from _pending_logins(part)


def _user_key(text: str) -> Any:
    return get_user_model()._meta.pk.to_python(text)
