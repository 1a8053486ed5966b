import json
import weakref

from workers.scoring.loaded_probes import LoadedProbes


def test_a_workers_probes_are_charged_for_their_cards_too(worker):
    ids = [probe.id for probe in worker.train(["mean"], layers=[1, 2]).result.probes]
    room_for_one = len(json.dumps(worker.stored(ids[0]).card))
    loaded = LoadedProbes(worker.database, worker.model, room_for_one)
    first, second = (weakref.ref(loaded.get(probe)) for probe in ids)
    assert 2 * second().form.num_bytes < room_for_one
    assert first() is None
