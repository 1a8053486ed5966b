"""The manual's pages, and a reader who types their examples into a service of the tests."""

import io
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from tests.support.models import ROOT
from tests.support.processes import clean_environment

GUIDES = sorted(str(page.relative_to(ROOT)) for page in (ROOT / "docs/guides").glob("*.md"))
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_DOCUMENTED_URL = "http://127.0.0.1:8000"
# The tests bring their own service and environment.
_SETTING_UP = re.compile(r"\bmake (run|test)\b|^pip install|^source \.venv")


class Example(NamedTuple):
    language: str
    code: str
    shown: str  # the output that the page gives for it, if any


def examples_of(page):
    examples = []
    for language, body in FENCED.findall((ROOT / page).read_text()):
        if language in ("sh", "python"):
            examples.append(Example(language, body, ""))
        elif language == "text":
            examples[-1] = examples[-1]._replace(shown=f"{examples[-1].shown}…{body}")
    return examples


def is_shown(shown, printed):
    """Numbers and spacing may differ from one CPU to another, and `…` stands for any text."""

    def words(text):
        return "".join(re.sub(r"[-+]?\d[\d.]*|─+", "#", text).split())

    pattern = ".*".join(re.escape(words(piece)) for piece in shown.split("…"))
    return bool(re.search(pattern, words(printed)))


class Reader:
    def __init__(self, url, folder):
        shutil.copytree(ROOT / "examples", folder / "examples")
        self._url, self._folder = url, folder
        self._trained = {}  # what each training command printed, so that pages share its job
        self._shell = {}  # the variables that the page's commands have set
        self.variables = {}  # those of its Python examples

    @property
    def num_trained(self):
        return len(self._trained)

    def follow(self, page):
        """Runs the page's examples in order, and gives each with what it printed."""
        self._shell, self.variables = {}, {}
        printed = []
        for example in examples_of(page):
            code = example.code.replace(_DOCUMENTED_URL, self._url)
            output = self._python(code, page) if example.language == "python" else self.sh(code)
            printed.append((example, output))
        return printed

    def _python(self, code, page):
        with (
            patch.dict("os.environ", PROBESERVE_URL=self._url),
            chdir(self._folder),
            redirect_stdout(io.StringIO()) as output,
        ):
            exec(compile(code, page, "exec"), self.variables)
        return output.getvalue()

    def sh(self, code):
        commands = code.replace("\\\n", " ").splitlines()
        return "".join(self._command(one) for one in commands if not _SETTING_UP.search(one))

    def _command(self, command):
        if assignment := re.match(r"([A-Z]+)=", command):
            name = assignment[1]
            self._shell[name] = self._run(f'{command}; printf %s "${name}"')
            return ""
        if not command.startswith("probeserve train") or "--dry-run" in command:
            return self._run(command)
        if command not in self._trained:
            self._trained[command] = self._run(command)
        return self._trained[command]

    def _run(self, command):
        environment = clean_environment(url=self._url) | self._shell
        environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
        options = {"cwd": self._folder, "env": environment, "capture_output": True, "text": True}
        ended = subprocess.run(["bash", "-euo", "pipefail", "-c", command], input="", **options)
        assert ended.returncode == 0, f"{command}\n{ended.stderr}"
        return ended.stdout
