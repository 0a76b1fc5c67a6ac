"""The tests take the installed package, and real servers from the command that DMOPRF names."""

import pytest
from servers import Server

import dmoprf


@pytest.fixture
def serve(request, tmp_path_factory):
    """Starts a server with these options, for this test alone."""

    def start(*options):
        server = Server(tmp_path_factory.mktemp("server"), *options)
        request.addfinalizer(server.close)
        return server

    return start


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def passwords(server):
    return dmoprf.Passwords(server.client)
