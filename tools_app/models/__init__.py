"""The database's tables, and the queries on them."""

from tools_app.models.chat_model import ChatModel
from tools_app.models.import_job import ImportJob
from tools_app.models.offer import Offer
from tools_app.models.original import StoredOriginal
from tools_app.models.picture import StoredPicture
from tools_app.models.playback import StoredPlayback
from tools_app.models.progress import Progress
from tools_app.models.question import Answer, Question
from tools_app.models.recorder import KeptSpan, Recorder, StoredSign, TypedReply
from tools_app.models.review import Digest, Note, Ruling, Term, Write
from tools_app.models.revision import Revision
from tools_app.models.room import Room
from tools_app.models.session import Session
from tools_app.models.shared_list import SharedList
from tools_app.models.shared_toolset import SharedToolset
from tools_app.models.sign_in import SignIn
from tools_app.models.source import Source
from tools_app.models.step import StepRecord
from tools_app.models.tally import Tally, TallySum
from tools_app.models.tool import Tool
from tools_app.models.trial import Attempt, Batch, Trial
from tools_app.models.workspace import Workspace

__all__ = [
    "Answer",
    "Attempt",
    "Batch",
    "ChatModel",
    "Digest",
    "ImportJob",
    "KeptSpan",
    "Note",
    "Offer",
    "Progress",
    "Question",
    "Recorder",
    "Revision",
    "Room",
    "Ruling",
    "Session",
    "SharedList",
    "SharedToolset",
    "SignIn",
    "Source",
    "StepRecord",
    "StoredOriginal",
    "StoredPicture",
    "StoredPlayback",
    "StoredSign",
    "Tally",
    "TallySum",
    "Term",
    "Tool",
    "Trial",
    "TypedReply",
    "Workspace",
    "Write",
]
