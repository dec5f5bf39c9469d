import logging
import os
import shutil
import socket
from urllib.parse import urlsplit

import pytest
import torch
from hypothesis import settings

from sentx_utils.data import sources
from sentx_utils.data.corpora import load_corpus
from sentx_utils.profiles import PROFILES
from sentx_utils.training import Run

if os.environ.get("PYTEST_XDIST_WORKER"):  # the workers share the cores
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test touches the user's SENTX_HOME or the real data host."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # bound but not listening, so it refuses
        patch.setattr(sources, "HOST", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        patch.setattr(sources, "BACK_OFF", 0.0)
        patch.setenv("SENTX_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(autouse=True)
def own_notes(monkeypatch):
    """A test that shows notes must not leave its captured stream to the next."""
    monkeypatch.setattr(logging.getLogger("sentx"), "handlers", [])


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    """A machine with no downloads, no artifacts and no mirror."""
    monkeypatch.setenv("SENTX_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("SENTX_DATA", raising=False)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def smoke():
    return Run(PROFILES["smoke"], load_corpus("starter"))


def real_corpus(name):
    if not os.environ.get("SENTX_DATA"):
        pytest.skip("needs the public data: set SENTX_DATA")
    return load_corpus(name)


@pytest.fixture(scope="session")
def yelp():
    return real_corpus("yelp")


@pytest.fixture(scope="session")
def amazon():
    return real_corpus("amazon")


@pytest.fixture
def page():
    """A real browser's page. It refuses every outside request, and lists them in `page.outside`."""
    from playwright.sync_api import sync_playwright

    names = ("chromium", "google-chrome", "chromium-browser")
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium or Chrome on PATH")

    def allow_or_refuse(route):
        address = urlsplit(route.request.url)
        if address.scheme == "file" or address.hostname in ("127.0.0.1", "localhost"):
            route.continue_()
        else:
            page.outside.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page()
        page.outside = []
        page.context.route("**/*", allow_or_refuse)
        yield page
        browser.close()
