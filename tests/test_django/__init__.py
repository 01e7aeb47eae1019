"""Django is set up once in a process, so importing this package does it. `use` then chooses the database."""

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connections
from psycopg.conninfo import conninfo_to_dict

_CONTRIB = "admin", "auth", "contenttypes", "sessions"
_PROCESSORS = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]
settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=[
        "tests.test_django.dns",
        "admission.django",
        *(f"django.contrib.{each}" for each in (*_CONTRIB, "messages")),
    ],
    MIGRATION_MODULES=dict.fromkeys(_CONTRIB),
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        "admission.django.Middleware",
    ],
    REST_FRAMEWORK={"EXCEPTION_HANDLER": "admission.django.exception_handler"},
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {"context_processors": _PROCESSORS},
        }
    ],
    ROOT_URLCONF="tests.test_django.dns.urls",
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    SECRET_KEY="test",
    STATIC_URL="/static/",
    ALLOWED_HOSTS=["testserver", "127.0.0.1"],
)
django.setup()


def use(url):
    """Make this empty database the default one, and create its tables."""
    if url.startswith("sqlite:///"):
        options = {"init_command": "PRAGMA synchronous = OFF"}
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": url.removeprefix("sqlite:///"), "OPTIONS": options}
    else:
        options = conninfo_to_dict(url)
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname"), "OPTIONS": options}
    connections["default"].close()
    del connections["default"]
    connections.settings.update(connections.configure_settings({"default": database}))
    call_command("migrate", run_syncdb=True, verbosity=0)
