"""A visitor to a Django site on loopback."""

from contextlib import closing
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from urllib.parse import urlencode


class Browser:
    def __init__(self, port):
        self.port, self.cookies = port, SimpleCookie()

    def request(self, method, path, body=None, **extra):
        headers = {
            "Cookie": "; ".join(f"{name}={each.value}" for name, each in self.cookies.items()),
            "Content-Type": "application/x-www-form-urlencoded",
        } | {name.replace("_", "-"): value for name, value in extra.items()}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            for cookie in response.headers.get_all("Set-Cookie", []):
                self.cookies.load(cookie)
            return response.status, response.read().decode()

    def log_in(self, path, name, password, field="username"):
        """Submits the form at this path, and gives the status."""
        self.request("GET", path)
        token = self.cookies["csrftoken"].value
        form = urlencode({field: name, "password": password, "csrfmiddlewaretoken": token})
        return self.request("POST", path, form)[0]
