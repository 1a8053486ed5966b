import json

from tests.support.api import ok
from tests.support.candidates import MIXED, TRAFFIC, candidates


def test_the_exit_status_says_whether_the_candidate_passed(embedded):
    made, api = candidates(embedded.api), embedded.api
    (embedded.folder / "known.json").write_text(json.dumps(MIXED))
    (embedded.folder / "log.txt").write_text("\n".join(row["text"] for row in TRAFFIC))
    ok(api.put("/v1/aliases/shipped", json={"probe": made.live}))
    command = "compare", made.strict, "known.json", "log.txt", "--against", "shipped"

    held = embedded.run(*command, "--alias", "shipped")
    assert held.returncode == 4, held.stderr
    assert "known.json failed: the candidate catches 80%" in held.stdout
    assert "log.txt passed" in held.stdout
    suggested = held.stdout.partition("probeserve ")[2].split()
    listed = embedded.run(*suggested, "--sort", "score", "--json").stdout.splitlines()
    found = [json.loads(line)["predictions"][made.strict] for line in listed]
    chances = [one["probabilities"]["zebra"] for one in found]
    assert (len(chances), chances) == (4, sorted(chances, reverse=True))

    passed = embedded.run(*command, "--alias", "shipped", "--max-recall-drop", "0.2")
    assert (passed.returncode, f"shipped now points at {made.strict}" in passed.stdout) == (0, True)
