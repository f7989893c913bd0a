"""Every setting comes from an `ATTEST_` variable. docs/reference/configuration.md lists them."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import environ
from django.core.exceptions import ImproperlyConfigured

from attest.accounts.auth import provider
from attest.core import data_folder, mail_server


def env(name: str, default: str = "") -> str:
    return os.environ.get(f"ATTEST_{name}", "").strip() or default


def env_int(name: str, default: int) -> int:
    text = env(name, str(default))
    if not text.isdecimal():
        raise ImproperlyConfigured(f"ATTEST_{name} must be a whole number, not {text!r}.")
    return int(text)


PACKAGE = Path(__file__).parent
DATA_DIR = data_folder.location()
DEMO = bool(env("DEMO"))
FALLBACK_OWNER = env("FALLBACK_OWNER")

BASE_URL_IS_SET = bool(env("BASE_URL"))
BASE_URL = (env("BASE_URL") or data_folder.address(DATA_DIR)).rstrip("/")
_base_url = urlsplit(BASE_URL)
if _base_url.scheme not in ("http", "https") or not _base_url.hostname or _base_url.path:
    raise ImproperlyConfigured(f"ATTEST_BASE_URL must look like https://attest.example.org, not {BASE_URL!r}.")

TIME_ZONE = env("TIME_ZONE", "UTC")
try:
    ZONE = ZoneInfo(TIME_ZONE)
except (KeyError, ValueError, OSError):
    raise ImproperlyConfigured(f"ATTEST_TIME_ZONE must be a name like Europe/Berlin, not {TIME_ZONE!r}.") from None
USE_I18N = False
LANGUAGE_CODE = "en-gb"

# Storage

_database_url = env("DATABASE_URL")
DATABASE_URL_IS_SET = bool(_database_url)
_database: dict[str, Any]
if not _database_url:
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "attest.sqlite3"}
elif _database_url.startswith(("postgres://", "postgresql://", "sqlite://")):
    _database = environ.Env.db_url_config(_database_url)
else:
    raise ImproperlyConfigured("ATTEST_DATABASE_URL must start with postgresql:// or sqlite://.")

if "sqlite" in _database["ENGINE"]:
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA page_size=16384; PRAGMA journal_mode=WAL",
    }
    SECRET_KEY = env("SECRET_KEY") or data_folder.secret_key(DATA_DIR)
    Path(_database["NAME"]).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
else:
    _database["ENGINE"] = "attest.core.postgresql"
    # How long a command or a task waits for a server that answers nothing at all. Requests wait less.
    _database["PATIENCE_SECONDS"] = 30
    _database["OPTIONS"] = {
        # A connection to a host that has vanished should fail in seconds.
        "connect_timeout": 3,
        "keepalives_idle": 5,
        "keepalives_interval": 2,
        "keepalives_count": 3,
        # Compiling a query takes longer than running it. And at the default cost of a page, which is that of a
        # spinning disk, a count reads the whole table in place of an index, and takes three times as long.
        "options": "-c jit=off -c random_page_cost=1.1",
        **_database.get("OPTIONS", {}),
    }
    SECRET_KEY = env("SECRET_KEY")
    if not SECRET_KEY:
        raise ImproperlyConfigured("Set ATTEST_SECRET_KEY: with PostgreSQL every process must share one key.")

DATABASES = {"default": {**_database, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env("REDIS_URL")

# Messages

PRIVATE_HOSTS = env("PRIVATE_HOSTS").replace(",", " ").split()
SLACK_BOT_TOKEN = env("SLACK_BOT_TOKEN")
SLACK_API_URL = env("SLACK_API_URL", "https://slack.com/api")
ESCALATE_AFTER_DAYS = env_int("ESCALATE_AFTER_DAYS", 21)

EMAIL_URL = env("EMAIL_URL")
if EMAIL_URL:
    _email = mail_server.parse_url(EMAIL_URL)
    EMAIL_BACKEND = _email["EMAIL_BACKEND"]
    EMAIL_HOST = _email["EMAIL_HOST"]
    EMAIL_PORT = _email["EMAIL_PORT"]
    EMAIL_HOST_USER = _email["EMAIL_HOST_USER"]
    EMAIL_HOST_PASSWORD = _email["EMAIL_HOST_PASSWORD"]
    EMAIL_USE_TLS = _email["EMAIL_USE_TLS"]
    EMAIL_USE_SSL = _email["EMAIL_USE_SSL"]
EMAIL_TIMEOUT = 20
_mail_domain = _base_url.hostname if BASE_URL_IS_SET else "localhost"
DEFAULT_FROM_EMAIL = env("EMAIL_FROM", f"Attest <attest@{_mail_domain}>")

# Requests

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "attest.background",
    "attest.installation",
    "attest.history",
    "attest.accounts",
    "attest.documents",
    "attest.imports",
    "attest.connectors",
    "attest.notifications",
    "attest.retrieval",
    "attest.triage",
    "attest.policy",
    "attest.reports",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.common.CommonMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    # Before the CSRF check, so that someone whose cookies are gone is asked to sign in.
    "attest.accounts.auth.late_forms.SignInMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "attest.core.refusals.RefusalMiddleware",
]
ROOT_URLCONF = "attest.urls"
APPEND_SLASH = False
# A wheel holds the templates inside the package, and a checkout beside it.
_templates = PACKAGE / "templates"
if not _templates.exists():
    _templates = PACKAGE.parent / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_templates],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "attest.core.template_tags",
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "attest.demo.context_processors.demo",
                "attest.reports.context_processors.admin_notices",
            ],
        },
    }
]
FORM_RENDERER = "attest.core.forms.Renderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [PACKAGE / "static"]
WHITENOISE_USE_FINDERS = True
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_100

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["attest.accounts.api.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["attest.accounts.api.HasScope"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["attest.core.api.Renderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "attest.core.api.IgnoreAcceptHeader",
    "DEFAULT_SCHEMA_CLASS": "attest.core.openapi.Schema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "attest.core.refusals.api_exception_handler",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Attest",
    "DESCRIPTION": "Freshness factors, reviews, documents and history. Errors are RFC 9457 problem documents.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    # Deep linking puts a link inside each button, which screen readers cannot present.
    "SWAGGER_UI_SETTINGS": {"deepLinking": False},
    "APPEND_COMPONENTS": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "attest.core.log_format.JSONFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"attest": {"level": "INFO"}, "django": {"handlers": [], "level": "WARNING"}},
}

# Sign-in

AUTH_USER_MODEL = "accounts.Person"
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "demo" if DEMO else "queue"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
OIDC = provider.read_provider(env)
IS_NAMED_BY_DOCUMENTS = "attest.documents.owners.is_named"
# Attest does not speak TLS itself, so an https address means that a proxy stands in front.
PROXIES = env_int("PROXIES", 1 if _base_url.scheme == "https" else 0)

# Security

# No link is built from the Host header, and health checks arrive under any name.
ALLOWED_HOSTS = ["*"]
CSRF_TRUSTED_ORIGINS = [BASE_URL]
CSRF_FAILURE_VIEW = "attest.accounts.auth.late_forms.csrf_failure"
CSRF_COOKIE_HTTPONLY = True
if _base_url.scheme == "https":
    SESSION_COOKIE_SECURE = True
    CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _base_url.netloc
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics|api/)"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    SECURE_HSTS_PRELOAD = True
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "base-uri": ["'none'"],
        "object-src": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}
