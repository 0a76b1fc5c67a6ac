from django.apps import AppConfig
from django.core import checks

from ._checks import check_setup


class DmoprfConfig(AppConfig):
    name = "dmoprf.django"
    label = "dmoprf"

    def ready(self) -> None:
        checks.register(check_setup, checks.Tags.security)
