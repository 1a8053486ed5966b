"""Guards whose probes flag the rude words of `needles`."""

import itertools
import random
import secrets
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from schemas.settings import Settings
from store.columns import first_id_at
from store.database import engine_of, open_database
from store.guards import decisions as log
from store.guards import records
from store.guards.writing import Batch, Entry, write
from tests.support.api import ok
from tests.support.needles import monitor_rows, turn
from tests.support.tags import LABELS, make_tagged_rows

_monitors, _numbers = WeakKeyDictionary(), itertools.count()

# For `tagger`, which knows a text's first word only if one of its rows began with it.
SECRET, PUBLIC = LABELS["BAD"][0], make_tagged_rows(1, length=3)[0]["text"]
PRIVATE, MASKED = (f"{PUBLIC} {word} {PUBLIC}" for word in (SECRET, "<BAD>"))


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


def copy_decision(database, guard, decision_id, moments, metadata=lambda at: {}):
    """Writes it again at each moment, as the service would have."""
    with database.begin() as session:
        record = log.get(session, records.get(session, guard), decision_id)
        outcome, content = log.outcome_of(record), record.text or record.messages
        ids = (first_id_at(log.ID_PREFIX, moment) + secrets.token_hex(6) for moment in moments)
        entries = [
            Entry(
                key, outcome, None, record.scores, metadata(at), [], content, record.sampling_rate
            )
            for at, key in enumerate(ids)
        ]
        write(session, record.guard_id, Batch(entries))


@contextmanager
def database_of(deployment):
    known = {key: deployment.settings.get(key) for key in ("data_dir", "database_url")}
    database = open_database(Settings(**known))
    yield database
    engine_of(database).dispose()
