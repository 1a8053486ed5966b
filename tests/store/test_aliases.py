import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic import command
from sqlalchemy import select, text

import migrations
from schemas.calibration_jobs import CalibrateRequest
from schemas.probes import MAX_HISTORY, AliasEvent
from schemas.settings import Settings
from store import aliases, jobs
from store.database import engine_of, open_database
from store.tables import AliasEventRecord, JobRecord, ProbeRecord
from tests.support.cards import make_card

A, B, C = "probe_a", "probe_b", "probe_c"


def add_probes(session):
    session.add_all(ProbeRecord(id=one, card=make_card(id=one).as_dict()) for one in (A, B, C))
    session.flush()


def point(session, probe, expected=aliases.ANYTHING):
    aliases.move(session, "live", "set", probe, expected=expected)


def events(session):
    records = session.scalars(select(AliasEventRecord).order_by(AliasEventRecord.id))
    return list(map(AliasEvent.model_validate, records))


@pytest.mark.parametrize("expected", [None, A], ids=["new", "standing"])
def test_of_two_moves_from_one_probe_the_second_is_refused_though_the_first_is_not_committed(
    database, expected
):
    with database.begin() as session:
        add_probes(session)
        if expected:
            point(session, expected)
    ended = threading.Event()

    def run_the_other():
        with database.begin() as session:
            point(session, C, expected)

    with ThreadPoolExecutor() as pool, database.begin() as session:
        point(session, B, expected)
        second = pool.submit(run_the_other)
        second.add_done_callback(lambda _: ended.set())
        assert not ended.wait(0.2)
    assert second.exception().code == "alias_moved"
    with database() as session:
        assert aliases.target(session, "live") == events(session)[-1].probe == B


def test_a_reply_has_only_the_latest_history_and_rollbacks_go_further(database):
    targets = [(A, B, C)[at % 3] for at in range(MAX_HISTORY + 2)]
    with database.begin() as session:
        add_probes(session)
        for probe in targets:
            point(session, probe)
        assert aliases.show(aliases.get(session, "live")).history == targets[-2:0:-1]
        aliases.move(session, "live", "rollback", expected=targets[-1])
        assert aliases.show(aliases.get(session, "live")).history == targets[-3::-1]


def test_a_calibration_of_its_own_alias_expects_the_probe_that_it_read(database):
    request = CalibrateRequest(probe="live", alias="live", threshold=0.5)
    with database.begin() as session:
        add_probes(session)
        point(session, B)  # after the request was checked against A
        assert jobs.submit_scoring(session, request, "m", {"live": A}, [], 1).expected_probe == A


OF_0_2_0 = f"""
    INSERT INTO aliases VALUES ('live', '{C}', '2026-01-02 03:04:05')
    INSERT INTO alias_history (alias, probe_id) VALUES ('live', '{B}'), ('live', '{A}')
    INSERT INTO job_inputs VALUES ('calibrate', 'live', '{A}')
"""
WAITING_JOB = """
    INSERT INTO jobs (id, kind, model, status, progress, request, warnings, attempts, created_at)
    VALUES (:kind, :kind, 'm', 'queued', '{}', :request, '[]', 0, '2026-01-02 03:04:05')
"""


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_the_migration_carries_over_history_and_what_waiting_jobs_expect(kind, request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if kind == "postgres" else None
    database = open_database(Settings(data_dir=tmp_path, database_url=url))
    config = migrations._config()
    config.attributes["engine"] = engine_of(database)
    command.upgrade(config, "0004")
    with database.begin() as session:
        add_probes(session)
        for job, alias in (("calibrate", "live"), ("train", "live"), ("score", None)):
            session.execute(
                text(WAITING_JOB), {"kind": job, "request": json.dumps({"alias": alias})}
            )
        for statement in OF_0_2_0.strip().splitlines():
            session.execute(text(statement))

    migrations.upgrade(engine_of(database))
    with database.begin() as session:
        expected = dict(session.execute(select(JobRecord.id, JobRecord.expected_probe)).all())
        assert expected == {"calibrate": A, "train": C, "score": None}
        moved_at = aliases.get(session, "live").updated_at
        assert [(e.probe, e.at) for e in events(session)] == [(B, None), (A, None), (C, moved_at)]
        aliases.move(session, "live", "rollback", expected=C)
        assert [event.probe for event in events(session)] == [B, A, C, A]
    engine_of(database).dispose()
