"""The web page, as a user works it."""

import json
import os
import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

_AXE = Axe().axe_script
_RUN_AXE = "axe.run({resultTypes: ['violations']}).then(found => found.violations)"
MARKUP = "<img src=x onerror=alert(1)>"


def lose_the_reply(route):
    route.fetch()
    route.abort()


class Page:
    def __init__(self, tab, deployment):
        self.tab, self.url, self.api, self.faults = tab, deployment.url, deployment.api, []
        self.alert, self.locator = tab.get_by_role("alert"), tab.locator
        self.status = tab.get_by_role("status").filter(has_not_text="Loading…")
        tab.on("pageerror", lambda error: self.faults.append(error))
        tab.on("request", self._note_request)
        tab.on("console", self._note_message)

    def _note_request(self, request):
        if not request.url.startswith((self.url, "blob:", "data:")):
            self.faults.append(request.url)

    def _note_message(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def go(self, address):
        self.tab.goto(f"{self.url}/{address}")
        return self

    def control(self, name):
        kinds = ("textbox", "combobox", "checkbox", "spinbutton")
        first, *others = (self.tab.get_by_role(kind, name=name, exact=True) for kind in kinds)
        for other in others:
            first = first.or_(other)
        return first

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.tab.get_by_role("link", name=name)

    def table(self, name):
        return self.tab.get_by_role("region", name=name, exact=True)

    def expect_heading(self, name):
        expect(self.tab.get_by_role("heading", name=name)).to_be_visible()

    def choose_file(self, content, name="rows.txt"):
        """Rows go as JSON."""
        content = content if isinstance(content, str) else json.dumps(content)
        file = {"name": name, "mimeType": "text/plain", "buffer": content.encode()}
        self.locator("input[type=file]").set_input_files(file)

    def tick_methods(self, *methods):
        self.tab.get_by_text("Methods and options").click()
        for method in methods:
            self.control(method).check()

    def job_id(self, other_than=None):
        self.tab.wait_for_url(re.compile(rf"#/jobs/(?!{other_than})job_"))
        return re.search(r"job_\w+", self.tab.url)[0]

    def job(self, other_than=None):
        """The one in the address, once it has succeeded."""
        return self.api.finished(self.job_id(other_than))

    def download(self, name):
        with self.tab.expect_download() as started:
            self.button(name).click()
        return Path(started.value.path()).read_bytes()

    def tab_to(self, target):
        expect(target).to_be_visible()
        for _ in range(80):
            if target.evaluate("node => node === document.activeElement"):
                return
            self.tab.keyboard.press("Tab")
        pytest.fail("the keyboard cannot reach it")

    def check(self, name):
        """On a phone and a desk: nothing sticks out, and axe-core finds nothing serious."""
        if self.tab.evaluate("!window.axe"):
            self.tab.evaluate(_AXE)
        for width, scheme in ((390, "dark"), (1280, "light")):
            self.tab.set_viewport_size({"width": width, "height": 800})
            self.tab.emulate_media(color_scheme=scheme)
            if folder := os.environ.get("SCREENSHOTS"):
                self.tab.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)
            assert self.tab.evaluate("document.documentElement.scrollWidth") <= width
            found = self.tab.evaluate(_RUN_AXE)
            serious = [one for one in found if one["impact"] in ("serious", "critical")]
            assert [(one["id"], one["nodes"][0]["html"]) for one in serious] == []
