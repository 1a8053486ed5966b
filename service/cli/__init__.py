"""The `probeserve` command. What is slow to import is imported inside the commands."""

import typer

from service.cli import (
    aliases,
    browse,
    calibrate,
    check,
    compare,
    decisions,
    flags,
    guards,
    label,
    operate,
    projects,
    results,
    score,
    stats,
    train,
)

app = typer.Typer(
    help="Train probes on a transformer's activations, and score texts with them.",
    epilog="Exit status: 0 done; 1 refused, or a failed job; 2 wrong usage; 3 service down; "
    "4 a candidate did not pass, or a guard blocked.",
    callback=flags.note_available,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

of_probes = (label.label, train.train, calibrate.calibrate, compare.compare, score.score)
of_results = (results.results, results.table, results.revise)
of_the_store = (projects.projects, browse.jobs, browse.probes, aliases.aliases, browse.export)
of_guards = (guards.guards, check.check, decisions.decisions, stats.stats)
for command in (*of_probes, *of_results, *of_the_store, *of_guards):
    app.command(rich_help_panel="Use a running service")(command)
for operation in (operate.serve, operate.worker, operate.migrate):
    app.command(rich_help_panel="Run the service")(operation)
