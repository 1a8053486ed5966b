"""What the command line asked for, as plain data that vLLM carries to each of its processes."""

from typing import NotRequired, TypedDict

from probeserve.types import Role

KEY = "probeserve"  # ours, wherever vLLM has a dictionary for others to use


class ProbeSettings(TypedDict):
    path: str
    roles: list[Role] | None
    stops: bool
    id: NotRequired[str]  # of the probe that was checked, since each process reads the file again


class Settings(TypedDict):
    probes: dict[str, ProbeSettings]
    allows_other_weights: bool
