"""A column of hashes and records, as the database really has it."""

from functools import cached_property
from typing import Any

from django.contrib.auth import get_user_model
from django.db import connections, router

STOCK_WIDTH = 128
_TOO_NARROW = 32


class Column:
    def __init__(self, field: Any, database: str | None = None) -> None:
        self.field = field
        self.database = database or router.db_for_write(field.model)
        # Through a child model, Django would select first and then update without the condition.
        self.rows = field.model._base_manager.using(self.database)

    @cached_property
    def width(self) -> int | None:
        """In characters, or None for no limit. The stock model's `max_length` cannot be changed."""
        connection = connections[self.database]
        with connection.cursor() as cursor:
            table = self.field.model._meta.db_table
            columns = connection.introspection.get_table_description(cursor, table)
        [column] = [each for each in columns if each.name.lower() == self.field.column.lower()]
        size: int | None = column.display_size
        return size if size and size > 0 else None

    def fits(self, length: int) -> bool:
        return self.width is None or length <= self.width

    def may_hold_hashes(self) -> bool:
        """SQLite stores a value of any length."""
        return connections[self.database].vendor == "sqlite" or self.fits(_TOO_NARROW + 1)

    def swap(self, pk: Any, old: str, new: str) -> bool:
        """Store `new`, unless the row has changed meanwhile."""
        name = self.field.name
        return bool(self.rows.filter(pk=pk, **{name: old}).update(**{name: new}))

    def read(self, pk: Any) -> str:
        return self.rows.filter(pk=pk).values_list(self.field.name, flat=True).first() or ""

    def key_of(self, instance: Any) -> Any:
        """The primary key of the instance's row, which may be in a parent model's table."""
        return getattr(instance, self.field.model._meta.pk.attname)


def password_field() -> Any:
    return get_user_model()._meta.get_field("password")
