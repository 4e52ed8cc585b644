"""A question about 100 sessions and about 1,000, to a model that answers at once."""

import random

from tests.benchmarks.common import Figure, median_ms, milliseconds, product
from tests.benchmarks.overview import conversation
from tests.support.questions import answering, ask
from tests.support.runs import as_lines


def measure():
    dice = random.Random(1)
    with product() as (_, api, _):
        api.timeout, api.service.otherwise, model = 600, answering("yes", "Please see to case"), api.model()
        for count in (100, 1000):
            api.upload(
                f"sessions/import?many=true&tag={count}",
                as_lines(*(conversation(n, dice) for n in range(count))),
            )
            took = milliseconds(lambda count=count: ask(api, model, tag=str(count)))
            yield Figure(f"sessions answered a second, of {count:,}", count * 1000 / took)
            key = api.ok("questions")["items"][0]["id"]
            paths = {
                "the forecast": f"/sessions/questions/new/?tag={count}",
                "the answers' page": f"/sessions/questions/{key}/",
                "the list of those with a yes": f"/sessions/?answer={key}:yes",
                "all answers through the API": f"/api/questions/{key}/answers",
            }
            for name, path in paths.items():
                yield Figure(
                    f"{name}, ms", median_ms(lambda path=path: api.get(api.site + path).raise_for_status())
                )
