from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from playground.home import data_folder, secret_key
from tools_app import limits

env = environ.Env()

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside the package; a checkout keeps them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent

PLAYGROUND_HOME = data_folder()
PLAYGROUND_TOKEN: str = env.str("PLAYGROUND_TOKEN", default="")

SECRET_KEY: str = env.str("PLAYGROUND_SECRET_KEY", default="") or secret_key(PLAYGROUND_HOME)
DEBUG = env.bool("PLAYGROUND_DEBUG", default=False)

# `serve` sets these from its flags, also in the environment of its workers.
PLAYGROUND_SHARED: bool = env.bool("PLAYGROUND_SHARED", default=False)
PLAYGROUND_LAN_URL: str = env.str("PLAYGROUND_LAN_URL", default="")
PLAYGROUND_LESSONS: str = env.str("PLAYGROUND_LESSONS", default="")
# The first two can each name several, separated as in PATH.
PLAYGROUND_MCP_CONFIG: str = env.str("PLAYGROUND_MCP_CONFIG", default="")
PLAYGROUND_TOOLS: str = env.str("PLAYGROUND_TOOLS", default="")
PLAYGROUND_PYTHON: str = env.str("PLAYGROUND_PYTHON", default="")
# The address that a proxy serves it under.
PLAYGROUND_URL: str = env.str("PLAYGROUND_URL", default="").rstrip("/")

# Guests come by whatever name or address leads to a shared server.
ALLOWED_HOSTS = ["*"] if PLAYGROUND_SHARED else ["localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PLAYGROUND_URL] if PLAYGROUND_URL else []

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "servestatic",
    "tools_app",
]

MIDDLEWARE = [
    "tools_app.middleware.security_headers",
    "tools_app.middleware.compression",
    "playground.middleware.CommonMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "playground.middleware.CsrfViewMiddleware",
    "playground.middleware.MessageMiddleware",
    "tools_app.middleware.viewers_time_zone",
    "tools_app.middleware.VisitorMiddleware",
]

# The API has no cookies and no files.
API_MIDDLEWARE = ["tools_app.middleware.security_headers", "tools_app.api.wrong_method_as_json"]

ROOT_URLCONF = "playground.urls"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.static",
                "tools_app.templatetags.playground",
                "tools_app.templatetags.sessions",
                "tools_app.templatetags.trials",
                "tools_app.templatetags.workshops",
            ],
        },
    }
]

FORM_RENDERER = "tools_app.forms.base.Renderer"

DATABASES: dict[str, Any]
if env.str("DATABASE_URL", default=""):
    DATABASES = {"default": env.db("DATABASE_URL") | {"CONN_HEALTH_CHECKS": True}}
    if "postgresql" not in DATABASES["default"]["ENGINE"]:
        raise ImproperlyConfigured("DATABASE_URL must name a PostgreSQL database. Leave it unset for SQLite.")
    DATABASES["default"].setdefault("OPTIONS", {})["pool"] = {"min_size": 1, "max_size": 16, "timeout": 10}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": PLAYGROUND_HOME / "playground.sqlite3",
            "OPTIONS": {
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
            },
        }
    }
REDIS_URL: str = env.str("REDIS_URL", default="")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
SERVESTATIC_USE_FINDERS = True

# Cookies ignore the port, so the default name would collide with other Django sites on localhost.
CSRF_COOKIE_NAME = "playground_csrf"
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = PLAYGROUND_URL.startswith("https:")
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"

# `guards.limit_body` holds every other route to less.
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.OWN_FILE_BYTES
DATA_UPLOAD_MAX_NUMBER_FILES = limits.FILES_PER_IMPORT
DATA_UPLOAD_MAX_NUMBER_FIELDS = limits.FORM_FIELDS

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "django.security.DisallowedHost": {"level": "CRITICAL"},
    },
}
