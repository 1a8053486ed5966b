"""Guards whose probes flag the rude words of `needles`."""

import itertools
import random
from weakref import WeakKeyDictionary

from tests.support.api import ok
from tests.support.needles import monitor_rows, turn

_monitors, _numbers = WeakKeyDictionary(), itertools.count()


def monitor(api):
    """Its id. It is trained once for each service, and its threshold is far from every score."""
    if api not in _monitors:
        request = {"purpose": "monitor", "positive_label": "bad", "layers": [1]}
        trained = api.train_probe(monitor_rows(), specs=[{"method": "rolling"}], **request)
        _monitors[api] = api.calibrate(trained, threshold=0.5)["result"]["probe"]
    return _monitors[api]


def rule(probe, action="block", roles=None):
    return {"probe": probe, "action": action, "roles": roles}


def new_guard(api, *rules, **policy):
    """Its name. With no rules, the monitor reads every role and blocks."""
    name = f"guard-{next(_numbers)}"
    ok(api.put(f"/v1/guards/{name}", json={"rules": rules or [rule(monitor(api))], **policy}))
    return name


def fine(seed=0):
    return turn(random.Random(seed))


def bad(seed=0):
    return turn(random.Random(seed), is_bad=True)


def chat(*contents):
    roles = itertools.cycle(["user", "assistant"])
    return [{"role": next(roles), "content": content} for content in contents]


def check(api, guard, content, **more):
    field = "text" if isinstance(content, str) else "messages"
    return ok(api.post_json(f"/v1/guards/{guard}/check", {field: content, **more}))


def decisions(api, guard, **filters):
    return ok(api.get(f"/v1/guards/{guard}/decisions", params=filters))["data"]


def stats(api, guard, **period):
    return ok(api.get(f"/v1/guards/{guard}/stats", params=period))
