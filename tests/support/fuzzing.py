"""Fuzzes the upload readers with atheris. Each run is a child process, so that a crash shows.

pip install atheris && python -m tests.support.fuzzing --seconds 300
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

WORDS = ["text", "label", "messages", "role", "content", "split", "group", "columns", "data"]
WORDS += ["user", "test", "1e999", "-0.0", "NaN", "null", "true", "\\\\ud800", "\\\\u0000", "sep=;"]


def fuzz(arguments):
    import atheris

    with atheris.instrument_imports(include=["service", "schemas"]):
        from tests.support.reading import read_or_refuse

    atheris.Setup(arguments, read_or_refuse)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="for each kind of file")
    parser.add_argument("--findings", type=Path, default=Path(tempfile.gettempdir()))
    parser.add_argument("--kinds", nargs="+", default=["delimited", "json", "xlsx", "parquet"])
    options, failed = parser.parse_args(), []
    from tests.support.reading import SEEDS

    for kind in options.kinds:
        with tempfile.TemporaryDirectory() as folder:
            (corpus := Path(folder) / "corpus").mkdir()
            for at, seed in enumerate(SEEDS[kind]):
                (corpus / str(at)).write_bytes(b"\0" + seed)
            (words := Path(folder) / "words").write_text("\n".join(f'"{w}"' for w in WORDS))
            bounds = [f"-max_total_time={options.seconds}", "-timeout=10", "-rss_limit_mb=2048"]
            places = [f"-dict={words}", f"-artifact_prefix={options.findings}/{kind}-", corpus]
            command = [sys.executable, "-m", __spec__.name, "child", "-max_len=8192"]
            if subprocess.run([*command, *bounds, *places]).returncode:
                failed.append(kind)
    sys.exit(f"inputs that fail are in {options.findings}: {failed}" if failed else 0)


if __name__ == "__main__":
    fuzz(sys.argv[1:]) if sys.argv[1:2] == ["child"] else main()
