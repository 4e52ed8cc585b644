"""One imported turn of 200, 2,000 and 20,000 messages, on each page that shows it."""

from tests.benchmarks.common import Figure, median_ms, product
from tests.support.long_runs import last_seq_of, long_turn

SIZES = (200, 2000, 20_000)


def measure():
    with product() as (_, api, _):
        api.timeout = 300
        views = [_views(api, size) for size in SIZES]
        for name in views[0]:
            kilobytes, times = [], []
            for size, addresses in zip(SIZES, views, strict=True):
                kilobytes.append(_fetch(api, addresses[name]) / 1000)
                times.append(median_ms(lambda wanted=addresses[name]: _fetch(api, wanted), 9))
                yield Figure(f"{name}, {size:,} messages ({kilobytes[-1]:.0f} KB), ms", times[-1])
            yield Figure(f"{name}, size, times", max(kilobytes) / kilobytes[0], most=1.1)
            yield Figure(f"{name}, time, times", max(times) / times[0], most=2)


def _views(api, size):
    """What a browser asks for to show each."""
    session, other = (api.imported(long_turn(size, wrong_calls={wrong})) for wrong in (size // 4, size // 3))
    last = last_seq_of(size)
    page, pins = session.page, f"{session.page}pins/?gap=1-{last - 200}"
    return {
        "workbench": [page, pins],
        "review": [f"{page}review/", f"{pins}&listed"],
        "compare": [f"{page}compare/?with={other.id}"],
        "the first step, by its link": [f"{page}?step=1", f"{page}steps/1/"],
        "next problem": [f"{page}problem/", f"{page}steps/?at={last // 2}", f"{page}steps/{last // 2 - 1}/"],
        "a round in the inspector": [f"{page}steps/{last - back}/" for back in range(10, 15)],
    }


def _fetch(api, addresses):
    return sum(len(api.get(address).raise_for_status().content) for address in addresses)
