"""The Django project: its settings, its ASGI application and the `tool-playground` command."""
