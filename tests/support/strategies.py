from copy import deepcopy

from hypothesis import strategies as st

scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
json_values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=25
)


def _places_in(value, path=()):
    yield path
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield from _places_in(child, (*path, key))


def with_one_value_replaced(data, shapes):
    root = [deepcopy(data.draw(st.sampled_from(shapes)))]
    *path, last = data.draw(st.sampled_from(list(_places_in(root))[1:]))
    holder = root
    for key in path:
        holder = holder[key]
    holder[last] = data.draw(
        st.sampled_from([None, 7, -1e300, True, "", "x\0", [], [[]], [7], {}, {"type": {}}])
    )
    return root[0]
