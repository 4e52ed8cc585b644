from channels.security.websocket import WebsocketDenier
from django.urls import include, path, re_path

from tools_app.views import (
    chat_models,
    sessions,
    site,
    socket,
    timeline,
    tool_editor,
    tool_import,
    tools,
    trying,
    turn,
    workbench,
)

session_patterns = [
    path("", workbench.workbench, name="session"),
    path("setup/", workbench.change_setup, name="setup"),
    path("turns/before/<int:before>/", timeline.earlier_turns, name="earlier-turns"),
    path("steps/<int:seq>/", timeline.inspect, name="inspect"),
    path("steps/<int:seq>/wire/", timeline.wire, name="wire"),
    path("reveal/", timeline.toggle_reveal, name="reveal"),
    path("tries/", trying.show, name="tries"),
    path("messages/", turn.send_message, name="send-message"),
    path("calls/<str:call>/", turn.decide, name="decide"),
    path("stop/", turn.stop, name="stop"),
    path("retry/", turn.retry, name="retry"),
    path("rename/", sessions.rename, name="rename-session"),
    path("delete/", sessions.delete, name="delete-session"),
]

# The model form tests what is typed, whether or not it has been saved.
model_form_patterns = [
    path("", chat_models.edit, name="model"),
    path("available/", chat_models.list_available, name="available-models"),
    path("test/", chat_models.try_out, name="test-model"),
]

urlpatterns = [
    path("", workbench.home, name="home"),
    path("healthz", site.health),
    path("settings/", site.show_settings, name="settings"),
    path("sessions/", sessions.index, name="sessions"),
    path("sessions/new/", workbench.new_session, name="new-session"),
    path("sessions/<uuid:session_id>/", include(session_patterns)),
    path("tools/", tools.index, name="tools"),
    path("tools/new/", tools.edit, name="new-tool"),
    path("tools/picked/", tools.act_on_picked, name="picked-tools"),
    path("tools/import/", tool_import.from_file, name="import-tools"),
    path("tools/import/mcp/", tool_import.from_mcp, name="import-mcp"),
    path("tools/editor/advice/", tool_editor.advise, name="advise"),
    path("tools/editor/parameters/", tool_editor.sync_parameters, name="sync-parameters"),
    path("tools/editor/source/", tool_editor.check_source, name="check-source"),
    path("tools/<uuid:tool_id>/", tools.edit, name="tool"),
    path("tools/<uuid:tool_id>/try/", trying.start, name="try-tool"),
    path("tools/<uuid:tool_id>/try/run/", trying.run, name="run-try"),
    path("tools/<uuid:tool_id>/try/clear/", trying.clear, name="clear-tries"),
    path("tools/<uuid:tool_id>/duplicate/", tools.duplicate, name="duplicate-tool"),
    path("tools/<uuid:tool_id>/delete/", tools.delete, name="delete-tool"),
    path("models/", chat_models.index, name="models"),
    path("models/new/", include(model_form_patterns)),
    path("models/<uuid:model_id>/", include(model_form_patterns)),
    path("models/<uuid:model_id>/delete/", chat_models.delete, name="delete-model"),
]

socket_urlpatterns = [
    path("sessions/<uuid:session_id>/socket/", socket.TimelineConsumer.as_asgi()),
    re_path("", WebsocketDenier.as_asgi()),
]
