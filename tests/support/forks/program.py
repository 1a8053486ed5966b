"""Making a fork into a new `probeserve` process, with the gate and shorter searches."""

import os
import runpy
import sys

import numpy as np
import torch

from service.cli import app
from tests.support import gate, searches
from tests.support.forks.pool import fork_pool_children


def run(arguments, outputs, env, cwd):
    with open(os.devnull) as nothing, open(outputs[0], "a") as out, open(outputs[1], "a") as err:
        for number, file in enumerate([nothing, out, err]):
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    gate.install(cwd)
    searches.shorten()
    if arguments[0] == "worker":
        fork_pool_children(_reseed)
        os.execv = _run_module
    _reseed()
    sys.argv = ["probeserve", *arguments]
    app()


def _reseed():
    """Or every fork would draw the same numbers, and hide a fit that forgot its seed."""
    torch.seed()
    np.random.seed()


def _run_module(_, command):
    """In place of the exec that turns `probeserve worker` into Celery's parent."""
    sys.argv = command[command.index("-m") + 1 :]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    sys.exit()
