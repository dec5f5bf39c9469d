import hashlib
import re
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sentx_utils import SentxError
from sentx_utils.data import corpora, sources
from sentx_utils.data.corpora import Split, load_corpus, without_leaks
from sentx_utils.data.sources import Source, Unavailable, fetch

CONTENT = b"hello\n"
BLOB_ID = "ce013625030ba8dba906f756967f9e9ca394464a"  # from `git hash-object`
FILE = Source("role", "owner/repo", "abc", "dir/a.0", BLOB_ID, hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def host(empty_home, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        status, body, length, asked = 200, CONTENT, None, []

        def do_GET(self):
            self.asked.append(self.path)
            self.send_response(self.status)
            self.send_header("Content-Length", str(self.length or len(self.body)))
            self.end_headers()
            self.wfile.write(self.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{server.server_port}")
        yield Handler
        server.shutdown()


@pytest.mark.parametrize("source", [FILE, replace(FILE, sha256="")])
def test_a_file_is_downloaded_once_from_its_pinned_address(host, source):
    assert fetch(source) == fetch(source) == CONTENT
    assert host.asked == ["/owner/repo/abc/dir/a.0"]


@pytest.mark.parametrize("source", [FILE, replace(FILE, sha256="")])
@pytest.mark.parametrize("fault", [{"body": b"other"}, {"length": 99}, {"status": 404}])
def test_a_bad_download_is_refused_and_not_kept(host, empty_home, source, fault):
    for name, value in fault.items():
        setattr(host, name, value)
    with pytest.raises(Unavailable, match=f"{re.escape(FILE.url)}.*SENTX_DATA"):
        fetch(source)
    assert not (empty_home / "downloads").exists()


def test_a_damaged_download_is_fetched_again(host, empty_home):
    fetch(FILE)
    (empty_home / "downloads/owner/repo/dir/a.0").write_bytes(b"hel")
    assert fetch(FILE) == CONTENT


def test_the_mirror_comes_first_and_is_checked(host, tmp_path, monkeypatch):
    monkeypatch.setenv("SENTX_DATA", str(tmp_path))
    copy = tmp_path / "owner/repo/dir/a.0"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(CONTENT)
    assert (fetch(FILE), host.asked) == (CONTENT, [])
    copy.write_bytes(b"hello\r\n")
    with pytest.raises(SentxError, match="pinned hash"):
        fetch(FILE)
    copy.unlink()
    assert (fetch(FILE), len(host.asked)) == (CONTENT, 1)
    monkeypatch.setenv("SENTX_DATA", str(copy))
    with pytest.raises(SentxError, match="not a folder"):
        fetch(FILE)


def test_a_dead_host_means_the_starter_corpus_unless_the_user_names_its_data(host):
    host.status = 503
    assert load_corpus().name == "starter" and len(set(host.asked)) == 1
    with pytest.raises(Unavailable, match="HTTP 503"):
        load_corpus("yelp")


def test_leaks_are_found_whatever_their_case_and_punctuation():
    lines = ["good soup .", "Good soup !", "do n't go", "bad tea", "nice tea .", "fine"]
    train = Split([line.split() for line in lines], ["x"] * 6)
    dev = Split([["dont", "go", "."]], ["x"])
    test = Split([["bad", "tea", "!"]], ["x"], [[["Nice", "tea"]]])
    assert without_leaks(train, dev, test).sentences == [["good", "soup", "."], ["fine"]]


@pytest.mark.parametrize("name", ["smoke", "yelp", "amazon"])
def test_nothing_held_out_is_trained_on(name, request):
    corpus = request.getfixturevalue(name)
    corpus = getattr(corpus, "corpus", corpus)

    def letters(sentences):
        return ["".join(filter(str.isalnum, "".join(words))) for words in sentences]

    references = [words for group in corpus.test.references for words in group]
    train = letters(corpus.train.sentences)
    assert len(set(train)) == len(train) > 1500
    assert set(train).isdisjoint(letters(corpus.dev.sentences + corpus.test.sentences + references))


def test_the_public_yelp_files_do_leak_before_cleaning(yelp):
    raw = {corpora.bare(line) for _, line in corpora._read("yelp train subset")}
    assert all(corpora.bare(words) in raw for words in yelp.test.sentences)


@pytest.mark.parametrize(("name", "dev", "references"), [("yelp", 4000, 4), ("amazon", 2000, 1)])
def test_public_splits_have_their_published_sizes(name, dev, references, request):
    corpus = request.getfixturevalue(name)
    assert (len(corpus.dev), corpus.test.labels) == (dev, ["negative"] * 500 + ["positive"] * 500)
    assert {len(group) for group in corpus.test.references} == {references}


def test_the_whole_corpus_comes_from_lis_training_files(yelp, monkeypatch):
    def stand_in(source):
        if source.role != "yelp train":
            return fetch(source)
        assert source.repository.startswith("lijuncen/")
        return f"a made-up line {source.path[-1]}\n{' '.join(yelp.test.sentences[0])}".encode()

    monkeypatch.setattr(corpora, "fetch", stand_in)
    train = load_corpus("yelp", whole=True).train
    assert [words[-1] for words in train.sentences] == ["0", "1"]
    assert train.labels == ["negative", "positive"]


def test_the_starter_corpus_is_varied_and_has_references(smoke):
    corpus = smoke.corpus
    assert len({word for words in corpus.train.sentences for word in words}) >= 1500
    assert len(corpus.test.references) == len(corpus.test) > 100
    assert corpus.test.sample(10).labels == ["negative"] * 5 + ["positive"] * 5
