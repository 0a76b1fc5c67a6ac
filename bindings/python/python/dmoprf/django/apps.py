from django.apps import AppConfig, apps
from django.contrib.auth import user_logged_in
from django.core import checks
from django.core.signals import setting_changed
from django.core.validators import MaxLengthValidator
from django.db.models.signals import pre_save

from ._checks import check_setup
from ._columns import password_field
from ._settings import accept_stock_backends, name_stock_backend

LONGEST_RECORD = 255


class DmoprfConfig(AppConfig):
    name = "dmoprf.django"
    label = "dmoprf"

    def ready(self) -> None:
        from ._user import extend_users

        checks.register(check_setup, checks.Tags.security)
        extend_users()
        accept_stock_backends()
        setting_changed.connect(accept_stock_backends)
        user_logged_in.connect(name_stock_backend)
        if apps.is_installed("rest_framework_simplejwt.token_blacklist"):
            from ._tokens import clear_claim

            pre_save.connect(clear_claim, "token_blacklist.OutstandingToken")
        # Or the admin could not save a user whose record is in a column that was widened.
        for validator in password_field().validators:
            if isinstance(validator, MaxLengthValidator):
                validator.limit_value = max(validator.limit_value, LONGEST_RECORD)
