"""The ways a tool can be implemented. A new kind is one file and one line in this table."""

from tools_app.executors.base import Implementation
from tools_app.executors.http import Http
from tools_app.executors.manual import Manual
from tools_app.executors.mcp import Mcp
from tools_app.executors.mock import Mock
from tools_app.executors.projects import Project
from tools_app.executors.python import Python

KINDS: dict[str, type[Implementation]] = {
    "mock": Mock,
    "python": Python,
    "http": Http,
    "mcp": Mcp,
    "manual": Manual,
    "project": Project,
}
