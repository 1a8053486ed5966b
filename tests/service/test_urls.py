"""The broker and the database are reached as their URLs say, and in no other way."""

import subprocess

import httpx
import pytest
import redis
from kombu.exceptions import OperationalError

from broker import protocol
from broker.url import BrokerUrl
from probeserve.errors import InvalidInput
from schemas.settings import Settings
from store.database import open_engine
from tests.support.api import error_of, make_rows
from tests.support.deployments import Deployment
from tests.support.processes import Redis, eventually, free_port, pgbouncer


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A Redis with a second port, for TLS, and a certificate that names 127.0.0.1 alone."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += f" -addext subjectAltName=IP:127.0.0.1 -keyout {key} -out {certificate}"
    subprocess.run(command.split(), check=True, capture_output=True)
    options = f"--tls-port {port} --tls-key-file {key} --tls-cert-file {certificate}"
    server = Redis(folder, *options.split(), "--tls-auth-clients", "no")
    server.tls_url, server.trusting = f"rediss://127.0.0.1:{port}", f"ssl_ca_certs={certificate}"
    yield server
    server.stop()


def reaches(url):
    """Whether each of the two clients does."""
    read, reached = BrokerUrl.read(url), []
    celery = protocol.make_celery(read, set_as_current=False).connection_for_write()
    client = redis.Redis.from_url(**protocol.client_options(read))
    for connect in (lambda: celery.ensure_connection(max_retries=0), client.ping):
        try:
            reached.append(bool(connect()))
        except (OperationalError, redis.ConnectionError) as error:
            reached.append("CERTIFICATE_VERIFY_FAILED" not in str(error) and error)
    return reached


def test_both_clients_verify_the_certificate_and_its_name_unless_told_not_to(secure):
    url, other_name = secure.tls_url, secure.tls_url.replace("127.0.0.1", "localhost")
    for refused in (url, f"{url}?ssl_cert_reqs=CERT_REQUIRED", f"{other_name}?{secure.trusting}"):
        assert reaches(refused) == [False, False]
    for allowed in (
        f"{url}?{secure.trusting}",
        f"{url}/1?ssl_cert_reqs=none",
        f"{other_name}?{secure.trusting}&ssl_check_hostname=false",
    ):
        assert reaches(allowed) == [True, True]


def test_a_service_behind_tls_and_a_pooler_with_celery_settings_lying_about(
    tmp_path, tiny_folder, postgres, secure, monkeypatch
):
    deployment = Deployment(tmp_path, [tiny_folder("llama")], postgres)
    decoy = deployment.redis
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
        monkeypatch.setenv(f"CELERY_{name}", decoy.url)
    url = f"{secure.tls_url}?db=3&ssl_cert_reqs=CERT_REQUIRED"
    with pgbouncer(deployment.settings["database_url"]) as pooled:
        deployment.settings |= {"database_url": pooled, "broker_url": f"{url}&{secure.trusting}"}
        with deployment:
            api = deployment.api
            probe = api.train_probe()
            assert [len(api.predict(probe, ["warm"])) for _ in range(12)] == [1] * 12
            job = api.finished(api.start_bulk([probe], make_rows(300)))
            assert len(api.all_of(f"/v1/datasets/{job['request']['datasets'][0]}/rows")) == 300
            assert list(secure.client.info("keyspace")) == ["db3"]
            assert decoy.client.info("stats")["total_connections_received"] == 1  # our own

            deployment.server.kill()
            deployment.settings["broker_url"] = url
            deployment.start_api(deployment.port)
            reply = eventually(lambda: api.get("/readyz"), ignoring=[httpx.TransportError])
            assert "certificate" in error_of(reply, 503)["message"]


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("sentinel://127.0.0.1:1", "Sentinel"),
        ("redis://127.0.0.1:1;redis://127.0.0.1:2", "one server"),
        ("redis://127.0.0.1:1/first", "database number"),
        ("redis://:hush/more@127.0.0.1:1", "port"),
        ("redis://127.0.0.1:1?ssl_cert_reqs=required", "takes db; received"),
        ("rediss://127.0.0.1:1?ssl_cert_reqs=maybe", "required, optional or none"),
    ],
)
def test_a_broker_url_that_cannot_be_followed_is_refused_without_its_password(url, reason):
    with pytest.raises(InvalidInput, match=f"PROBESERVE_BROKER_URL.*{reason}") as raised:
        BrokerUrl.read(url)
    assert "hush" not in raised.value.message


@pytest.mark.parametrize(("query", "expected"), [("", "3"), ("?connect_timeout=30", "30")])
def test_an_option_in_the_databases_url_wins_over_ours(postgres, query, expected):
    engine = open_engine(Settings(database_url=postgres.new_database() + query))
    with engine.connect() as connection:
        used = connection.connection.driver_connection.info.get_parameters()
        idling = connection.exec_driver_sql("SHOW idle_in_transaction_session_timeout").scalar()
    engine.dispose()
    assert (used["connect_timeout"], idling) == (expected, "1min")
