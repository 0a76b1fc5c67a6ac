"""Fresh databases of the engine in DMOPRF_TEST_ENGINE: `postgresql`, `mysql`, or else SQLite.

.ci/with-postgres and .ci/with-mariadb start their servers.
"""

import os
import secrets
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pymysql

ENGINE = os.environ.get("DMOPRF_TEST_ENGINE")
SERVERS = {"postgresql": "DMOPRF_TEST_POSTGRES", "mysql": "DMOPRF_TEST_MARIADB"}

pymysql.install_as_MySQLdb()


def create(sqlite_name):
    """Gives its entry for DATABASES."""
    if not ENGINE:
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": sqlite_name}
    url, name = urlsplit(os.environ[SERVERS[ENGINE]]), f"site_{secrets.token_hex(6)}"
    address = {"host": url.hostname, "port": url.port, "user": url.username}
    if ENGINE == "postgresql":
        with psycopg.connect(url.geturl(), autocommit=True) as server:
            server.execute(f"CREATE DATABASE {name} ENCODING UTF8 TEMPLATE template0")
    else:
        with closing(pymysql.connect(**address)) as server:
            server.query(f"CREATE DATABASE {name}")
    entry = {"engine": f"django.db.backends.{ENGINE}", "name": name} | address
    return {key.upper(): value for key, value in entry.items()}
