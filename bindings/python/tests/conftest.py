"""The tests take the installed package, and real servers from the command that DMOPRF names."""

import pytest
from servers import Server

import dmoprf


@pytest.fixture
def serve(tmp_path_factory):
    """Starts a server with these options, for this test alone."""
    servers = []

    def start(*options):
        servers.append(Server(tmp_path_factory.mktemp("server"), *options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def passwords(server):
    return dmoprf.Passwords(server.client)
