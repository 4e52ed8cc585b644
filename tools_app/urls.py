from channels.security.websocket import WebsocketDenier
from django.urls import URLPattern, URLResolver, include, path, re_path

from tools_app.views import (
    chat_models,
    comparing,
    entrance,
    lessons,
    presenting,
    remarks,
    review,
    rooms,
    sessions,
    site,
    socket,
    timeline,
    tool_editor,
    tool_import,
    tools,
    trial_parts,
    trials,
    trying,
    turn,
    workbench,
)

# What anyone who may see a session can ask for, under whichever address lets them in.
viewer_patterns = [
    path("turns/before/<int:before>/", timeline.earlier_turns),
    path("pins/", remarks.pins),
    path("findings/", remarks.more_findings),
    path("problem/", remarks.problem),
    path("steps/", timeline.more_steps),
    path("steps/<int:seq>/", timeline.inspect),
    path("steps/<int:seq>/wire/", timeline.wire),
    path("time/", review.timing),
]

forking_patterns = [*viewer_patterns, path("steps/<int:seq>/fork/", review.fork)]

session_patterns = [
    *forking_patterns,
    path("", workbench.workbench, name="session"),
    path("setup/", workbench.setup, name="setup"),
    path("unpin/", workbench.unpin, name="unpin"),
    path("review/", review.replay, name="review"),
    path("compare/", comparing.comparison, name="compare"),
    path("export/", review.export, name="export"),
    path("share/", review.share, name="share"),
    path("tags/", review.tag, name="tag"),
    path("steps/<int:seq>/note/", review.note, name="note"),
    path("steps/<int:seq>/case/", trial_parts.case_from_turn, name="case-from-turn"),
    path("case/", trial_parts.case_from_turn, name="case-from-last-turn"),
    path("resume/", turn.resume, name="resume"),
    path("reply/", turn.give_reply, name="give-reply"),
    path("calls/<str:call>/result/", turn.give_result, name="give-result"),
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

trial_patterns = [
    path("", trials.show, name="trial"),
    path("options/", trials.change_options, name="trial-options"),
    path("run/", trials.run, name="run-trial"),
    path("stop/", trials.stop, name="stop-trial"),
    path("export/", trials.export, name="export-trial"),
    path("delete/", trials.delete, name="delete-trial"),
    path("runs/<uuid:batch_id>/resume/", trials.resume, name="resume-trial"),
    path("runs/<uuid:batch_id>/<int:setup>/<int:case>/", trials.cell, name="cell"),
    path("cases/new/", trial_parts.edit_case, name="new-case"),
    path("cases/<uuid:part_id>/", trial_parts.edit_case, name="case"),
    path("cases/<uuid:part_id>/delete/", trial_parts.remove, {"part": "cases"}, name="delete-case"),
    path("setups/new/", trial_parts.edit_setup, name="new-trial-setup"),
    path("setups/<uuid:part_id>/", trial_parts.edit_setup, name="trial-setup"),
    path("setups/<uuid:part_id>/delete/", trial_parts.remove, {"part": "setups"}, name="delete-trial-setup"),
    # By place, for bookmarks and programs. The pages link by id.
    path("cases/<int:index>/", trial_parts.edit_case, name="case"),
    path("cases/<int:index>/delete/", trial_parts.remove, {"part": "cases"}, name="delete-case"),
    path("setups/<int:index>/", trial_parts.edit_setup, name="trial-setup"),
    path("setups/<int:index>/delete/", trial_parts.remove, {"part": "setups"}, name="delete-trial-setup"),
]

room_patterns: list[URLPattern | URLResolver] = [
    path("", rooms.show, name="room"),
    path("edit/", rooms.edit, name="edit-room"),
    path("qr.svg", rooms.qr_code, name="qr-code"),
    path("lock/", rooms.lock, name="lock-room"),
    path("delete/", rooms.delete, name="delete-room"),
    path("screen/", presenting.screen, name="screen"),
    path("screen/<uuid:followed>/", presenting.follow_link, name="on-screen"),
    path("screen/<uuid:followed>/", include(forking_patterns)),
    path("screen/choose/", rooms.put_on_screen, name="put-on-screen"),
    path("guests/<uuid:guest_id>/remove/", rooms.remove_guest, name="remove-guest"),
]

watch_patterns = [
    *forking_patterns,
    path("", presenting.watch, name="watch"),
    path("present/", presenting.present, name="present"),
]

urlpatterns = [
    path("", workbench.home, name="home"),
    path("healthz", site.health),
    path("settings/", site.show_settings, name="settings"),
    path("settings/download/", site.download_workspace, name="download-workspace"),
    path("settings/import/", site.import_workspace, name="import-workspace"),
    path("settings/password/", entrance.set_password, name="set-password"),
    path("join/", entrance.join, name="join"),
    path("join/<str:code>/", entrance.join, name="join-room"),
    path("sign-in/", entrance.sign_in, name="sign-in"),
    path("sign-in/<str:key>/", entrance.sign_in_by_link, name="sign-in-link"),
    path("sign-out/", entrance.sign_out, name="sign-out"),
    path("rooms/", rooms.index, name="rooms"),
    path("rooms/new/", rooms.edit, name="new-room"),
    path("rooms/<str:code>/", include(room_patterns)),
    path("watch/<uuid:watched>/", include(watch_patterns)),
    path("follow/", presenting.follow, name="follow"),
    path(
        "follow/<uuid:followed>/",
        include([*forking_patterns, path("", presenting.follow_link, name="follow-session")]),
    ),
    path("lessons/", lessons.index, name="lessons"),
    path("lessons/<slug:slug>/", lessons.show, name="lesson"),
    path("lessons/<slug:slug>/check/", lessons.check, name="check-lesson"),
    path("lessons/<slug:slug>/restart/", lessons.restart, name="restart-lesson"),
    path("sessions/", sessions.index, name="sessions"),
    path("sessions/new/", workbench.new_session, name="new-session"),
    path("sessions/import/", sessions.import_file, name="import-session"),
    path("sessions/audit/", sessions.list_writes, name="audit"),
    path("sessions/<uuid:session_id>/", include(session_patterns)),
    path("shared/<slug:token>/", include([*viewer_patterns, path("", review.replay, name="shared")])),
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
    path("trials/", trials.index, name="trials"),
    path("trials/new/", trials.create, name="new-trial"),
    path("trials/import/", trials.import_file, name="import-trial"),
    path("trials/efforts/", trial_parts.efforts, name="trial-efforts"),
    path("trials/<uuid:trial_id>/", include(trial_patterns)),
    path("models/", chat_models.index, name="models"),
    path("models/manual/", chat_models.use_manual, name="manual-model"),
    path("models/new/", include(model_form_patterns)),
    path("models/<uuid:model_id>/", include(model_form_patterns)),
    path("models/<uuid:model_id>/delete/", chat_models.delete, name="delete-model"),
]

socket_urlpatterns = [
    path("sessions/<uuid:session_id>/socket/", socket.TimelineConsumer.as_asgi()),
    path("shared/<slug:token>/socket/", socket.TimelineConsumer.as_asgi()),
    path("watch/<uuid:watched>/socket/", socket.TimelineConsumer.as_asgi()),
    path("follow/<uuid:followed>/socket/", socket.TimelineConsumer.as_asgi()),
    path("rooms/<str:code>/screen/<uuid:followed>/socket/", socket.TimelineConsumer.as_asgi()),
    re_path("", WebsocketDenier.as_asgi()),
]
