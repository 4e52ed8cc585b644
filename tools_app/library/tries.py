"""Trying a tool with no model: the person's call goes through the real loop, in a session kept for that tool."""

from django.db import transaction

from tools_app.loop.asking import add_reply
from tools_app.loop.conversation import ProposedCall, Reply
from tools_app.loop.history import build_prompt
from tools_app.loop.setup import Identity
from tools_app.loop.steps import UserMessage
from tools_app.loop.writer import Writer
from tools_app.models import Session, Tool
from tools_app.refusal import Conflict
from tools_app.runtime import actions, runs
from tools_app.runtime.database import in_writer
from tools_app.runtime.environment import SessionEnvironment
from tools_app.runtime.runs import Run


@transaction.atomic
def session_for(tool: Tool, identity: Identity | None = None, session: Session | None = None) -> Session:
    earlier = tool.sessions.filter(origin=Session.Origin.TRY).order_by("-created")
    session = session or earlier.first() or start_afresh(tool)
    if identity:
        session.identity = session.identity.overlaid(identity)
        session.save(update_fields=["identity"])
    return session


def start_afresh(tool: Tool) -> Session:
    """Starts a new session for trying a tool. Earlier tries are kept: a write among them belongs in the audit."""
    session = tool.workspace.sessions.create(origin=Session.Origin.TRY, title=f"Trying {tool.name}")
    session.offer([tool])
    return session


async def call(
    tool: Tool, raw_arguments: str, identity: Identity | None, session: Session | None = None
) -> Run:
    """Makes a call in one of the tool's sessions for tries, by default the latest."""
    if tool.is_gone:
        raise Conflict(f"{tool.name} is no longer in its source, so it cannot be run.")
    session = await in_writer(session_for, tool, identity, session)
    journal = await actions.open_idle(session.id)
    journal.add(UserMessage(text=f"Try {tool.name}."))
    setup, provider = await SessionEnvironment(journal.session).current()
    prompt = build_prompt(journal.log, setup)
    Writer(journal).add_prompt(prompt, provider.encode(prompt))
    add_reply(
        journal,
        Reply(calls=[ProposedCall(name=tool.name, arguments=raw_arguments)], stop_reason="tool_calls"),
    )
    return await runs.start(journal)
