"""Which spellings of a name would find the same user.

They share that user's rate. So they must share one too where there is no such user, or the throttle
would show which names exist.
"""

from typing import Any

from django.db import connections, router

SAMPLES = 20

_ignores_case: dict[tuple[Any, str], bool] = {}


def lookup_form(model: Any, name: str) -> str:
    database = router.db_for_read(model)
    if connections[database].vendor == "mysql":
        return _weights(model, database, name).hex()
    if not _is_caseless(model, database):
        return name
    # As `iexact` compares, which for some letters is not as Python does.
    with connections[database].cursor() as cursor:
        cursor.execute("SELECT UPPER(%s)", [name])
        return str(cursor.fetchone()[0])


def _weights(model: Any, database: str, name: str) -> bytes:
    """What MySQL compares in place of the name, by the column's collation."""
    field = model._meta.get_field(model.USERNAME_FIELD)
    quote = connections[database].ops.quote_name
    with connections[database].cursor() as cursor:
        column, table = quote(field.column), quote(field.model._meta.db_table)
        value = f"(SELECT {column} FROM {table} LIMIT 0)"
        cursor.execute(f"SELECT CHARSET({value}), COLLATION({value})")
        charset, collation = map(quote, cursor.fetchone())
        text = f"CONVERT(%s USING {charset}) COLLATE {collation}"
        cursor.execute(
            f"SELECT WEIGHT_STRING({text}), WEIGHT_STRING({text}), {text} = ''", [name, " ", " "]
        )
        weights, space, ignores_trailing_spaces = cursor.fetchone()
    while ignores_trailing_spaces and space and weights.endswith(space):
        weights = weights.removesuffix(space)
    return bytes(weights)


def _is_caseless(model: Any, database: str) -> bool:
    """Try it on a real user, since a manager, a column's type or its collation may each do it."""
    if (model, database) not in _ignores_case:
        users = model._default_manager
        for pk, name in users.order_by("pk").values_list("pk", model.USERNAME_FIELD)[:SAMPLES]:
            if isinstance(name, str) and name.isascii() and name.swapcase() != name:
                _ignores_case[model, database] = _finds(model, name.swapcase(), pk)
                break
    return _ignores_case.get((model, database), False)


def _finds(model: Any, name: str, pk: Any) -> bool:
    try:
        return bool(model._default_manager.get_by_natural_key(name).pk == pk)
    except model.DoesNotExist:
        return False
    except model.MultipleObjectsReturned:
        return True
