"""`probeserve-vllm`, with what a test on a CPU needs. Each of vLLM's processes runs this file."""

import os
from pathlib import Path

if os.environ.get("TRITON_INTERPRET") == "1":
    # vLLM's V2 runner needs Triton, and takes only a build that names a CPU backend.
    from triton.backends import backends

    backends.setdefault("cpu", backends["nvidia"])

if os.environ.get("TEST_ASYNC_SCHEDULING"):
    # A GPU's default, which vLLM turns off on a CPU.
    from vllm.platforms.cpu import CpuPlatform

    def keep_async(config, update=CpuPlatform.check_and_update_config):
        update(config)
        config.scheduler_config.async_scheduling = True

    CpuPlatform.check_and_update_config = staticmethod(keep_async)


def break_on_demand(owner, name, switches):
    """It raises while a file of its name is in that folder."""
    whole, switch = getattr(owner, name), Path(switches, f"{owner.__name__}.{name}")

    def breakable(*args, **options):
        if switch.exists():
            raise RuntimeError("broken for a test")
        return whole(*args, **options)

    setattr(owner, name, breakable)


if switches := os.environ.get("TEST_SWITCHES"):
    from probeserve.local.prompts import Prompts
    from probeserve.probes.pools import RollingPool
    from probeserve.probes.probe import Probe
    from probeserve.vllm.ledger import Ledger
    from probeserve.vllm.probes import ServedProbes

    break_on_demand(Probe, "project", switches)
    break_on_demand(ServedProbes, "write", switches)
    break_on_demand(Ledger, "plan", switches)
    break_on_demand(Ledger, "record", switches)
    break_on_demand(Prompts, "read", switches)
    break_on_demand(RollingPool, "feed", switches)

if __name__ == "__main__":
    from probeserve.vllm.cli import main

    main()
