"""Which tests `make test-quick` leaves out. Those not named here are in."""

_FIXTURES = {"browser", "distributed", "own_postgres", "postgres", "pretrained", "secure"}
_PATHS = (
    "tests/docs/test_examples.py",
    "tests/docs/test_guides.py",
    "tests/sdk/client",
    "tests/sdk/local",
    "tests/sdk/tokens/test_templates.py",
    "tests/service/cli",
    "tests/service/http/test_access.py",
    "tests/service/http/test_connections.py",
    "tests/service/http/test_observing.py",
    "tests/service/routes/test_activations.py",
    "tests/service/routes/test_categories.py",
    "tests/service/routes/test_doubts.py",
    "tests/service/routes/test_monitors.py",
    "tests/service/routes/test_rollouts.py",
    "tests/service/routes/test_rules.py",
    "tests/service/routes/test_sequences.py",
    "tests/service/routes/test_sinks.py",
    "tests/service/routes/test_training.py",
    "tests/service/test_clients.py",
    "tests/service/test_depth.py",
    "tests/service/test_lifecycle.py",
    "tests/service/test_oversized.py",
    "tests/service/uploads/test_costs.py",
    "tests/stored",
    "tests/test_wheels.py",
    "tests/workers/activations/test_families.py",
    "tests/workers/activations/test_forward.py",
    "tests/workers/evaluation/test_intervals.py",
    "tests/workers/evaluation/test_verdicts.py",
    "tests/workers/fitting/test_contract.py",
    "tests/workers/fitting/test_formulas.py",
    "tests/workers/fitting/test_kernels.py",
    "tests/workers/scoring/test_prefix_cache.py",
    "tests/workers/training/test_default_job.py",
    "tests/workers/training/test_directions.py",
    "tests/workers/training/test_monitors.py",
    "tests/workers/training/test_placement.py",
    "tests/workers/training/test_promotion.py",
    "tests/workers/training/test_trials.py",
)


def is_quick(test_id, fixtures):
    return not (_FIXTURES & fixtures or test_id.startswith(_PATHS))
