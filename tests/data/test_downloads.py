"""Hosts on loopback that refuse, stall and send half a file; the mirror; and the hub."""

import errno
import hashlib
import json
import logging
import os
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

import pytest
import torch
from crowd import crowd_ratings

from sentx_utils import SentxError, transfer
from sentx_utils.commands import main
from sentx_utils.data import hub, published, sources
from sentx_utils.data.corpora import load_corpus
from sentx_utils.data.sources import Source, Unavailable, fetch
from sentx_utils.methods.edit_search.train import SHIPPED_SEARCH, load_search
from sentx_utils.profiles import BART_LARGE, BERT_BASE
from sentx_utils.training import folders

CONTENT = b"hello\n"
FILE = Source("yelp dev", "owner/repo", "abc", "a.0", "", hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def host(empty_home, monkeypatch):
    """It gives the answers of `script` in turn, and then the file."""
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        script, asked, pauses = [], [], []

        def do_GET(self):
            self.asked.append(self.path)
            answer = self.script.pop(0) if self.script else "whole"
            if answer == "stall":
                over.wait()
                return
            status, wait = answer if isinstance(answer, tuple) else (200, None)
            self.send_response(404 if "gone" in self.path else status)
            if wait:
                self.send_header("Retry-After", wait)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(CONTENT[:3] if answer in ("half", "half, then stall") else CONTENT)
            if answer == "half, then stall":
                over.wait()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(sources, "TIMEOUT", (5, 1))
        monkeypatch.setattr(sources, "BACK_OFF", 1.0)
        monkeypatch.setattr("time.sleep", Handler.pauses.append)
        yield Handler
        over.set()
        server.shutdown()


@pytest.mark.parametrize("fault", [(429, None), (503, None), "stall", "half", "half, then stall"])
def test_a_passing_fault_is_outlasted(host, fault):
    host.script += [fault]
    assert (fetch(FILE), len(host.asked)) == (CONTENT, 2)


def test_retry_after_is_honoured_unless_it_is_too_long(host):
    host.script += [(429, "3000"), (429, "7")]
    with pytest.raises(Unavailable, match="HTTP 429, and it asks for a wait of 50 min"):
        fetch(FILE)
    assert (fetch(FILE), host.pauses) == (CONTENT, [7])


@pytest.mark.parametrize(
    ("fault", "cause", "tries"),
    [((429, None), "HTTP 429", 5), ((404, None), "HTTP 404", 1), ("half", "broke off", 3)],
)
def test_a_lasting_fault_is_named_and_the_next_run_tries_at_once(host, fault, cause, tries):
    host.script += [fault] * tries
    with pytest.raises(Unavailable, match=cause) as caught:
        fetch(FILE)
    assert len(host.asked) == tries and caught.value.__cause__
    if tries == 5:
        assert [int(pause) for pause in host.pauses] == [2, 4, 8]
    assert fetch(FILE) == CONTENT


def test_auto_falls_back_for_this_run_only(host):
    host.script += [(503, None)] * 10
    assert [load_corpus().name, load_corpus().name, len(host.asked)] == ["starter", "starter", 10]


def test_a_full_disk_is_not_taken_for_the_network(host):
    full = OSError(errno.ENOSPC, "No space left on device")
    with (
        mock.patch("pathlib.Path.write_bytes", side_effect=full),
        pytest.raises(SentxError, match="No space left") as caught,
    ):
        fetch(FILE)
    assert not isinstance(caught.value, Unavailable)


def test_a_mirror_is_made_in_steps_and_then_serves(host, tmp_path, monkeypatch, capsys):
    table = [
        replace(FILE, path="gone.0"),
        FILE,
        replace(FILE, role="amazon dev", path="b.0"),
        replace(FILE, role="yelp train", path="large.0", sha256=""),
        replace(FILE, role="lexicon: Zeng", path="c.txt"),
    ]
    monkeypatch.setattr(sources, "_table", lambda: table)
    command = ["mirror", str(tmp_path / "kit"), "--dataset", "yelp"]
    assert main(command) == 1
    assert "still lacks 1 of 3 files" in capsys.readouterr().err
    table[0] = replace(FILE, path="back.0")
    assert main(command) == 0 and len(host.asked) == 4
    names = sorted(path.name for path in (tmp_path / "kit").rglob("*") if path.is_file())
    assert names == ["a.0", "back.0", "c.txt"]
    monkeypatch.setenv("SENTX_HOME", str(tmp_path / "student"))
    monkeypatch.setenv("SENTX_DATA", str(tmp_path / "kit"))
    assert (fetch(FILE), len(host.asked)) == (CONTENT, 4)


def test_a_missing_published_file_costs_only_its_row(yelp, monkeypatch):
    def all_but_one(source):
        if source.role == "yelp output: DeleteOnly":
            raise Unavailable("Could not download it.")
        return fetch(source)

    monkeypatch.setattr(published, "fetch", all_but_one)
    monkeypatch.setattr(published, "note", (notes := []).append)
    rated = crowd_ratings(yelp)
    assert set(rated["system"]) == {"Human", *published.RATED_SYSTEMS} - {"DeleteOnly"}
    assert notes == ["NOTICE: left out: DeleteOnly. Could not download it."]


ASK_THE_HUB = """
import json, sys, time
time.sleep = lambda seconds: None
from transformers import AutoConfig
from sentx_utils import SentxError, transfer
from sentx_utils.data import hub

import huggingface_hub

def outcome(call):
    try:
        return call()
    except SentxError as error:
        return f"{error} Cause: {type(error.__cause__).__name__}"

found = {}
for name in ("pinned", "moved", "busy", "half", "xet", "pinned"):
    hub.REVISIONS[f"test/{name}"] = "a" * 40
    size = outcome(lambda: hub.pretrained(AutoConfig, f"test/{name}").hidden_size)
    found[name] = [size, hub.revision_of(f"test/{name}")]
huggingface_hub.constants.HF_HUB_DISABLE_XET = True  # what the variable of that name sets
found["cured"] = hub.pretrained(AutoConfig, "test/xet").hidden_size
found["default"] = outcome(lambda: transfer("Bad.", "positive"))
found["search"] = outcome(lambda: transfer("Bad.", "positive", "edit-search"))
print(json.dumps(found))
"""


def test_the_hub_is_asked_for_the_pin_then_for_main_and_its_faults_are_named(tmp_path):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            if not self.path.startswith("/test/") and "resolve" not in self.path:
                self.as_xet()
                return
            name, _, revision = self.path.split("/")[2:5]
            status = {"pinned": 200, "half": 200, "xet": 200, "busy": 429}.get(name, 404)
            status = 200 if (name, revision) == ("moved", "main") else status
            self.body = json.dumps({"model_type": "bert", "hidden_size": len(revision)}).encode()
            self.send_response(status)
            self.send_header("X-Repo-Commit", "b" * 40 if revision == "main" else revision)
            self.send_header("ETag", hashlib.sha256(self.body).hexdigest())
            self.send_header("Content-Length", str(len(self.body)))
            if name == "xet":
                self.send_header("X-Xet-Hash", "c" * 64)
                self.send_header("X-Xet-Refresh-Route", f"{env['HF_ENDPOINT']}/token")
            self.end_headers()

        def as_xet(self):
            """Gives a token, and then refuses the file, as a firewall might."""
            token = {"casUrl": env["HF_ENDPOINT"], "accessToken": "any", "exp": 2**33}
            self.body = json.dumps(token).encode()
            self.send_response(200 if self.path == "/token" else 400)
            self.send_header("X-Xet-Cas-Url", token["casUrl"])
            self.send_header("X-Xet-Access-Token", token["accessToken"])
            self.send_header("X-Xet-Token-Expiration", token["exp"])
            self.send_header("Content-Length", str(len(self.body)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"" if "half" in self.path else self.body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        env = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        env |= {"HF_HUB_DISABLE_TELEMETRY": "1"}
        command = [sys.executable, "-c", ASK_THE_HUB]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)
        server.shutdown()
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["pinned"] == [40, "a" * 40] and found["moved"] == [4, "b" * 40]
    assert len([path for path in asked if "pinned" in path]) == 2  # one HEAD and one GET
    assert "(HTTP 429); try again later" in found["busy"][0] and "NoneType" not in found["busy"][0]
    assert "(no whole answer)" in found["half"][0]
    assert "Xet transfer of test/xet failed; set HF_HUB_DISABLE_XET=1" in found["xet"][0]
    assert found["cured"] == 40
    assert found["default"].startswith(f"Could not get {BART_LARGE} from the Hugging Face hub")
    assert found["search"].startswith(f"Could not get {BERT_BASE} from the Hugging Face hub")


def failing(error):
    return mock.Mock(**{"from_pretrained.side_effect": error})


def test_a_full_hub_cache_is_named_and_other_errors_keep_their_names():
    with mock.patch("huggingface_hub.hf_hub_download"):
        with pytest.raises(SentxError, match=r"\(No space left on device\); set HF_HOME") as caught:
            hub.pretrained(failing(OSError(errno.ENOSPC, "No space left")), "test/model")
        assert caught.value.__cause__.errno == errno.ENOSPC
        full = pytest.raises(SentxError, match="No space left on device.; set HF_HOME")
        with full, hub.from_the_hub("test/model", "give up"):
            raise RuntimeError("Data processing error: I/O error (os error 28)")  # as Xet says it
        with pytest.raises(ValueError, match="^a bug$"):
            hub.pretrained(failing(ValueError("a bug")), "test/model")


@pytest.mark.parametrize("method", ["rewriter", "edit-search", "ac-mlm-ss", "template-vae"])
def test_a_full_gpu_is_not_taken_for_a_damaged_model(method, tmp_path, capsys):
    from sentx_utils import api

    api._load.cache_clear()
    full = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 90 MiB")
    with mock.patch("torch.nn.Module.to", side_effect=full):
        with pytest.raises(torch.OutOfMemoryError):
            transfer("Bad.", "positive", method)
        assert main(["transfer", "--to", "positive", "--method", method, "Bad."]) == 1
    assert capsys.readouterr().err.startswith("sentx: The GPU ran out of memory;")


def test_a_folder_that_may_not_be_read_is_not_called_damaged():
    denied = PermissionError(errno.EACCES, "Permission denied", "artifact.json")
    with (
        mock.patch("pathlib.Path.read_text", side_effect=denied),
        pytest.raises(SentxError, match=r"^Cannot read .* \(Permission denied\)"),
    ):
        folders.read(SHIPPED_SEARCH)


def test_a_model_records_its_berts_revision_and_notices_another(tmp_path, monkeypatch):
    load_search()
    shipped = folders.read(SHIPPED_SEARCH)
    folders.write_model(tmp_path / "now", "edit-search", shipped.info, shipped.tensors)
    assert folders.read(tmp_path / "now").info["bert_revision"] == hub.revision_of(BERT_BASE)
    assert len(hub.revision_of(BERT_BASE)) == 40
    shipped.info["bert_revision"] = "c" * 40
    folders.write(tmp_path / "then", shipped)
    monkeypatch.setattr(folders, "note", (notes := []).append)
    load_search(tmp_path / "now")
    load_search(tmp_path / "then")
    assert len(notes) == 1 and "trained on revision ccccccc" in notes[0]
    del shipped.info["phrases"]
    folders.write(tmp_path / "cut", shipped)
    with pytest.raises(SentxError, match="not a whole edit search model .it lacks 'phrases'"):
        load_search(tmp_path / "cut")


def test_a_log_in_windows_encoding_takes_an_emoji(tmp_path, monkeypatch):
    monkeypatch.setattr("sentx_utils.commands.run.run_course", lambda *_: [])
    monkeypatch.setattr("sentx_utils.commands.run.summary", lambda _: "Great 😀")
    monkeypatch.setattr(logging.getLogger("sentx"), "handlers", [])
    with (tmp_path / "log").open("w", encoding="cp1252") as log, mock.patch("sys.stdout", log):
        assert main(["run"]) == 0
    assert (tmp_path / "log").read_text(encoding="cp1252").startswith(r"Great \U0001f600")
