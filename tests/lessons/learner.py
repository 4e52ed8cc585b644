"""Works through a lesson over the API."""

from tests.support.api import Chat
from tools_app.workshops.lessons import catalogue


class Learner:
    def __init__(self, api, slug):
        self.api, self.lesson = api, catalogue()[slug]
        self.session = Chat(api, self.check()["session"])
        model = api.ok(f"models/{self.session.read()['model']}")
        api.ok(f"models/{model['id']}", model | {"script": model["script"] | {"delay_ms": 0}}, "PUT")

    def check(self, **body):
        return self.api.ok(f"lessons/{self.lesson.slug}/check", body)

    def unmet_goals(self):
        """Their numbers, from 1, with every question answered rightly."""
        goals = enumerate(self.lesson.goals)
        right = {number: goal.options.index(goal.answer) for number, goal in goals if goal.options}
        checked = self.check(answers=right)
        unmet = [number for number, goal in enumerate(checked["goals"], 1) if not goal["is_met"]]
        assert checked["is_passed"] == (not unmet)
        return unmet

    def edit(self, name, code=None, **fields):
        tools = [self.api.ok(f"tools/{each}") for each in self.session.read()["tools"]]
        [tool] = [each for each in tools if each["name"] == name]
        if code:
            assert code[0] in tool["implementation"]["source"]
            tool["implementation"]["source"] = tool["implementation"]["source"].replace(*code)
        self.api.ok(f"tools/{tool['id']}", tool | fields, "PUT")

    def send_the_prompts(self, approve):
        for ending in self.endings_of_the_prompts(approve):
            assert "found no value to use" not in ending["text"]

    def endings_of_the_prompts(self, approve):
        for prompt in self.lesson.prompts:
            done = self.session.turn(text=prompt)
            while done["pending"]:
                done = self.session.decide(done["pending"][0], approve)
            yield done.last
