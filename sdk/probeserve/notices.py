"""Python warnings, for whatever a caller of the SDK should not miss."""

import inspect
import warnings


class ProbeserveWarning(UserWarning):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def warn(code: str, message: str) -> None:
    """Blames the caller's own line, since Python shows a warning once for each line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("probeserve.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(ProbeserveWarning(code, message), stacklevel=level)
