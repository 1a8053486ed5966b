"""The broker's URL, read once for both of its clients: each would read it in its own way."""

from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from redis.connection import parse_url

from probeserve.errors import InvalidInput, quote

_TLS_OPTIONS = {
    "ssl_ca_certs",
    "ssl_ca_data",
    "ssl_ca_path",
    "ssl_cert_reqs",
    "ssl_certfile",
    "ssl_check_hostname",
    "ssl_ciphers",
    "ssl_keyfile",
    "ssl_min_version",
    "ssl_password",
}


@dataclass(frozen=True, repr=False)
class BrokerUrl:
    address: str  # with the database's number, and no query
    tls: dict[str, Any]  # empty for a plain connection

    @classmethod
    def read(cls, url: str | None) -> Self:
        try:
            return cls._read(url or "")
        except ValueError as error:
            raise InvalidInput("broker_url_invalid", f"PROBESERVE_BROKER_URL: {error}") from None

    @classmethod
    def _read(cls, url: str) -> Self:
        parts = urlsplit(url)
        if parts.scheme not in ("redis", "rediss") or ";" in url:
            advice = "give one server, as redis://host:6379/0 or rediss://host:6379/0"
            unsupported = "Sentinel, clusters, sockets and other brokers"
            raise ValueError(f"{advice}; {unsupported} are not supported")
        try:
            found = parse_url(url)
            number = int(found.get("db", parts.path.strip("/") or 0))
        except ValueError:  # whose text may quote a part of the password
            raise ValueError("its port, database number or an option's value is wrong") from None

        known = {"db", *(_TLS_OPTIONS if parts.scheme == "rediss" else ())}
        if unknown := {pair.partition("=")[0] for pair in parts.query.split("&") if pair} - known:
            takes = ", ".join(sorted(known))
            raise ValueError(f"{parts.scheme}:// takes {takes}; received {quote(sorted(unknown))}")
        tls = _tls(found) if parts.scheme == "rediss" else {}
        return cls(f"{parts.scheme}://{parts.netloc}/{number}", tls)


def _tls(found: dict[str, Any]) -> dict[str, Any]:
    """The certificate and its host's name are verified unless the URL says otherwise."""
    checks = found.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if checks not in ("required", "optional", "none"):
        raise ValueError(f"ssl_cert_reqs is required, optional or none; received {quote(checks)}")
    stated = {name: found[name] for name in _TLS_OPTIONS & found.keys()}
    check_hostname = checks != "none" and stated.get("ssl_check_hostname", True)
    return stated | {"ssl_cert_reqs": checks, "ssl_check_hostname": check_hostname}
