"""A timeline's socket, as a page holds it."""

import re

from websockets.sync.client import connect

from tests.support.api import as_host


def watch(api, session_id, after=0, origin=None):
    url = f"{api.site.replace('http', 'ws')}/sessions/{session_id}/socket/?after={after}"
    origin = api.site if origin is None else origin or None
    proof = {"cookie": f"playground_guest={api.token}"} if api.token else as_host()
    return connect(url, origin=origin, additional_headers=proof, proxy=None, max_size=None)


def frames_until(socket, text):
    frames = [socket.recv(10)]
    while text not in frames[-1]:
        frames.append(socket.recv(10))
    return "".join(frames)


def appended_steps(html):
    appended = re.findall(r'hx-target="#steps".*?</hx-partial>', html, re.DOTALL)
    return [int(seq) for seq in re.findall(r'data-seq="(\d+)"', "".join(appended))]
