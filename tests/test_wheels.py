"""Both wheels: what they hold, and what they import with nothing but what they ask for."""

import subprocess
import sys
import zipfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.models import ROOT

SERVICE_PACKAGES = [
    "broker",
    "migrations",
    "labelling",
    "planning",
    "runtime",
    "schemas",
    "service",
    "store",
    "workers",
]
HEAVY = {"celery", "fastapi", "sqlalchemy"}


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """Each unpacked, as an installer would leave it."""
    folders = {}
    for name, source in (("sdk", ROOT / "sdk"), ("service", ROOT)):
        built = tmp_path_factory.mktemp(name)
        command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", built]
        subprocess.run(command, cwd=source, check=True, capture_output=True)
        zipfile.ZipFile(*built.glob("*.whl")).extractall(folders.setdefault(name, built / "site"))
    return folders


def distribution(folder):
    return metadata.PathDistribution(*folder.glob("*.dist-info"))


def files_of(folder, package):
    paths = (path for path in (folder / package).rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in paths if path.is_file()}


def needs(needing, extras, found):
    """Every installed distribution that this one would bring."""
    for wanted in map(Requirement, needing.requires or []):
        applies = any(not wanted.marker or wanted.marker.evaluate({"extra": e}) for e in extras)
        if applies and (name := canonicalize_name(wanted.name)) not in found:
            found[name] = metadata.distribution(name)
            needs(found[name], ["", *wanted.extras], found)
    return found


def run_with_only(site, extras, code, folder):
    brought, libraries = needs(distribution(site), ["", *extras], {}), folder / "libraries"
    libraries.mkdir()
    for library in brought.values():
        for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            if not (libraries / top).exists():
                (libraries / top).symlink_to(library.locate_file(top))
    start = f"import sys; sys.path += {[str(site), str(libraries)]}\n"
    command = [sys.executable, "-I", "-S", "-B", "-c", start + code]
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.split(), set(brought)


def test_each_wheel_holds_all_of_its_packages_and_nothing_else(wheels):
    sdk, service = wheels["sdk"], wheels["service"]
    assert (sdk / "probeserve/py.typed").exists()
    for site, packages in ((sdk, []), (service, SERVICE_PACKAGES)):
        tops = {path.name for path in site.iterdir() if path.suffix != ".dist-info"}
        assert tops == {"probeserve", *packages}
        assert files_of(site, "probeserve") == files_of(ROOT / "sdk", "probeserve")
        for package in packages:
            assert files_of(site, package) == files_of(ROOT, package)


def test_the_service_asks_for_all_that_the_sdk_does(wheels):
    sdk, service = distribution(wheels["sdk"]), distribution(wheels["service"])
    assert (sdk.name, sdk.version) == ("probeserve-sdk", service.version)
    (wider,) = {line.partition(";")[0] for line in sdk.requires} - set(service.requires)
    (own,) = (one for one in map(Requirement, service.requires) if one.name == "torch")
    assert Requirement(wider).name == "torch"  # the service's fast pass needs a narrower range
    assert all(bound.version in Requirement(wider).specifier for bound in own.specifier)


def test_the_sdk_alone_trains_and_scores(wheels, embedded, tmp_path):
    code = f"""
import probeserve
client = probeserve.Client({embedded.url!r})
dataset = client.upload({str(ROOT / "examples/reviews.json")!r})
probe = client.train(dataset["id"], specs=[{{"method": "mean"}}])["result"]["best_probe"]
print(*client.score([probe], ["Lovely."])[0]["predictions"][probe]["probabilities"])
try:
    probeserve.load_probe(client.export(probe, "probe"))
except ImportError as error:
    print(str(error).split()[-1])
"""
    printed, brought = run_with_only(wheels["sdk"], [], code, tmp_path)
    assert printed == ["negative", "positive", "[torch]"]
    assert not brought & (HEAVY | {"numpy", "pydantic", "torch"})


def test_with_its_extra_the_sdk_scores_a_probe_file(wheels, tmp_path):
    release = ROOT / "tests/stored/0.1.0"
    code = f"""
import probeserve
print("torch" in sys.modules)
from transformers import AutoModel, AutoTokenizer
own = [kind.from_pretrained({str(release / "model")!r}) for kind in (AutoModel, AutoTokenizer)]
probe = probeserve.load_probe({str(min((release / "probes").iterdir()))!r})
print(*probe.score(*own, [[{{"role": "user", "content": "warm"}}]])[0]["probabilities"])
"""
    printed, brought = run_with_only(wheels["sdk"], ["torch"], code, tmp_path)
    assert (printed, brought & HEAVY) == (["False", "apple", "zebra"], set())


def test_the_service_imports_whole_and_its_api_without_torch(wheels, tmp_path):
    code = """
import service.cli, service.server, service.dispatch.distributed, workers.hosting.celery_parent
print("torch" in sys.modules)
import workers.scoring.scorer, workers.scoring.jobs
print(any(name.startswith("workers.fitting") for name in sys.modules))
import service.embedded, probeserve.local.probe
"""
    assert run_with_only(wheels["service"], [], code, tmp_path)[0] == ["False", "False"]
