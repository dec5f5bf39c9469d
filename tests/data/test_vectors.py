"""Word vectors: counted from a corpus, read from a user's file, or downloaded."""

import hashlib
import io
import threading
import zipfile
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from torch.nn import functional as F

from sentx_utils import SentxError
from sentx_utils.data import vectors
from sentx_utils.data.vectors import corpus_vectors
from sentx_utils.data.vocabulary import PAD, UNKNOWN, Vocabulary
from sentx_utils.methods.template_vae import word_vectors

VOCABULARY = Vocabulary(["soup", "café", "good", "absent"])
FILE = "the 9 9 9\nsoup 3 0 4\ncafé 0 -5e0 0\ngood 0 0 5.0\n"
EXPECTED = [[3, 0, 4], [0, -5, 0], [0, 0, 5]]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "vectors.txt").write_bytes(text.encode(encoding))
    return vectors.read_glove(tmp_path / "vectors.txt", VOCABULARY)


def test_words_with_the_same_neighbours_get_the_same_vector():
    lines = ["the soup was hot", "the stew was hot", "we parked my car", "we parked my van"]
    sentences = [line.split() for line in lines]
    vocabulary = Vocabulary.of(sentences, 1)
    vectors = corpus_vectors(sentences, vocabulary, 32)
    soup, stew, car = F.normalize(vectors[[vocabulary.ids[w] for w in ("soup", "stew", "car")]])
    assert vectors.shape == (len(vocabulary), 32) and not vectors[PAD].any()
    assert soup @ stew == pytest.approx(1, abs=1e-4)
    assert soup @ car == pytest.approx(0, abs=1e-4)  # no window crosses a sentence's end


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (FILE, "utf-8"),
        (FILE.replace("\n", " \r\n\r\n"), "utf-8-sig"),
        (FILE.replace(" ", "\t"), "utf-16"),
        (FILE.rstrip(), "cp1252"),
        ("4 3\n" + FILE, "utf-8"),
        (FILE + ". . . 1 2 3\n\xa0 1 2 3\nGood 7 7 7\n", "utf-8"),
        ("Good 7 7 7\n" + FILE.replace("soup", "Soup"), "utf-8"),
    ],
)
def test_a_glove_file_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    vectors = read(tmp_path, text, encoding)
    assert vectors[2:5].tolist() == EXPECTED
    assert vectors[5].norm() == pytest.approx(5)  # the word that the file lacks
    assert not vectors[PAD].any() and torch.allclose(vectors[UNKNOWN], vectors[2:].mean(0))
    assert torch.equal(vectors, read(tmp_path, FILE))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no word of the corpus"),
        ("zebra 1 2 3\n", "no word of the corpus"),
        (FILE + "absent 1 2", "Line 5 .* has 2 numbers where 3 are expected"),
        (FILE + "absent 1 2 3 4", "Line 5 .* has 4 numbers"),
        (FILE + "absent 1 nan 3", "Line 5 .* no number"),
        (FILE.replace(" ", ","), "Line 1 .* GloVe's format"),
        ("These are my vectors\n" + FILE, "Line 1 .* no number"),
        ("PK\x03\x04\0\0", "not plain text"),
    ],
)
def test_a_bad_vector_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(SentxError, match=message):
        read(tmp_path, text)


def test_a_users_file_sets_the_width_and_is_keyed_by_its_content(smoke, tmp_path):
    path = tmp_path / "mine.txt"
    for text, expected in (("soup 1 2", [1, 2]), ("soup 3 4 5", [3, 4, 5])):
        path.write_text(text, encoding="utf-8")
        found = word_vectors(smoke.corpus, smoke.profile.vae, str(path))
        assert found.of(frozenset(["soup"])).tolist() == [expected]
    with pytest.raises(SentxError, match="no file called 'glov'"):
        word_vectors(smoke.corpus, smoke.profile.vae, "glov")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on loopback that serves whatever the test puts in the returned dict."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = files.get(self.path, b"")
            self.send_response(200 if content else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(files.get(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        options = {"endpoint": f"http://127.0.0.1:{server.server_port}", "cache_dir": tmp_path}
        download = partial(vectors.hf_hub_download, token=False, **options)
        monkeypatch.setattr("sentx_utils.data.vectors.hf_hub_download", download)
        yield files
        server.shutdown()


def test_glove_is_downloaded_checked_and_read_from_its_archive(hub, monkeypatch):
    with pytest.raises(SentxError, match="Could not get glove.6B.zip .* set VECTORS"):
        vectors.download_glove(VOCABULARY)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("glove.6B.50d.txt", "soup 1 1\n")
        archive.writestr("glove.6B.300d.txt", FILE)
    hub["/stanfordnlp/glove/resolve/main/glove.6B.zip"] = content.getvalue()
    with pytest.raises(SentxError, match="not the expected archive"):
        vectors.download_glove(VOCABULARY)
    monkeypatch.setattr("sentx_utils.data.vectors.ARCHIVE_BYTES", len(content.getvalue()))
    assert vectors.download_glove(VOCABULARY)[2:5].tolist() == EXPECTED
