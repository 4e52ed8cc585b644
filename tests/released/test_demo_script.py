"""The demo script is stored in every workspace, so a fix to it must reach those too."""

from tests.support.servers import ROOT, manage, restored
from tools_app.apis.scripted.script import Script


def test_an_unedited_demo_script_becomes_todays_and_an_edited_one_is_kept(tmp_path, workspace):
    scripts = "SELECT script FROM tools_app_chatmodel WHERE is_example ORDER BY created"
    with restored(tmp_path, (ROOT / "tests/released/32ce68c/database.sql").read_text("utf-8")) as database:
        with database:
            database.execute(
                "UPDATE tools_app_chatmodel SET script = replace(script, 'Right now', 'Today') "
                "WHERE workspace_id IN (SELECT id FROM tools_app_workspace WHERE NOT is_host)"
            )
        _, edited = database.execute(scripts)
        manage(tmp_path, "migrate", "-v0")
        [hosts], guests = database.execute(scripts)

    assert Script.model_validate_json(hosts) == workspace.chat_models.get().script
    assert guests == edited
