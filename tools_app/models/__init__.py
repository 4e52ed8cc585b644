from tools_app.models.chat_model import ChatModel
from tools_app.models.review import Note, Term, Write
from tools_app.models.session import Offer, Session
from tools_app.models.step import StepRecord
from tools_app.models.tool import Tool
from tools_app.models.workspace import Workspace

__all__ = ["ChatModel", "Note", "Offer", "Session", "StepRecord", "Term", "Tool", "Workspace", "Write"]
