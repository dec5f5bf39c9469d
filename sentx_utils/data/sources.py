"""Downloads: public files, each pinned in `sources.tsv`."""

import csv
import hashlib
import io
import os
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import requests
from bs4 import UnicodeDammit
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry

from sentx_utils.data import home, require_room, written_whole
from sentx_utils.data.progress import duration, note
from sentx_utils.errors import SentxError

HOST = "https://raw.githubusercontent.com"
TIMEOUT = (4, 15)  # seconds to connect, and to wait for more bytes
RETRIES = 4
BACK_OFF = 1.0  # seconds; the pause doubles with each retry
RETRY_SECONDS = 120  # the longest Retry-After that is waited for
_GIVE_UP_AFTER = 5  # files, when making a mirror


class Unavailable(SentxError):
    """A file is neither on this machine nor to be had from its host."""


@dataclass(frozen=True)
class Source:
    role: str
    repository: str
    commit: str
    path: str
    git_blob_sha1: str
    # Empty for Li et al.'s full training files, which have only a blob id. Their ratings have a
    # second hash, for a copy that keeps four columns and drops the workers' ids.
    sha256: str

    @property
    def url(self) -> str:
        return f"{HOST}/{self.repository}/{self.commit}/{self.path}"

    def matches(self, content: bytes) -> bool:
        if self.sha256:
            return hashlib.sha256(content).hexdigest() in self.sha256.split()
        blob = b"blob %d\0" % len(content) + content
        return hashlib.sha1(blob, usedforsecurity=False).hexdigest() == self.git_blob_sha1


def _table() -> list[Source]:
    with Path(__file__).with_name("sources.tsv").open(encoding="utf-8", newline="") as file:
        return [Source(**row) for row in csv.DictReader(file, delimiter="\t")]


def roles() -> list[str]:
    return list(dict.fromkeys(source.role for source in _table()))


def sources(role: str) -> list[Source]:
    """The files that play this role, in the table's order."""
    return [source for source in _table() if source.role == role]


def fetch(source: Source) -> bytes:
    """The file's checked bytes: from SENTX_DATA, else an earlier download, else its host."""
    relative = Path(source.repository, source.path)
    if named := os.environ.get("SENTX_DATA"):
        folder = Path(named).expanduser()
        if not folder.is_dir():
            raise SentxError(f"SENTX_DATA names {folder}, which is not a folder; mend or unset it.")
        if (folder / relative).is_file():
            content = (folder / relative).read_bytes()
            if not source.matches(content):
                raise SentxError(
                    f"{folder / relative} does not match its pinned hash; "
                    f"replace it with an unchanged copy of {source.url}."
                )
            return content
    cached = home() / "downloads" / relative
    if cached.is_file() and source.matches(content := cached.read_bytes()):
        return content
    content = _download(source)
    with written_whole(cached) as draft:
        draft.write_bytes(content)
    return content


class _Patient(Retry):
    """urllib3's retries, but a long wait is announced, and one that is too long ends them."""

    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        if response is not None and (wait := self.get_retry_after(response)):
            asks = f"HTTP {response.status}, and it asks for a wait of {duration(wait)}"
            if wait > RETRY_SECONDS:
                raise requests.HTTPError(asks)
            note(f"The host is busy ({asks})")
        super().sleep(response)


def _get(url: str) -> bytes:
    retry = _Patient(
        total=RETRIES,
        connect=1,  # with no network, the starter corpus should not be kept waiting
        read=2,
        status_forcelist=(429, 500, 502, 503, 504),
        backoff_factor=BACK_OFF,
        backoff_jitter=BACK_OFF,  # or a whole class would ask again at the same moment
        raise_on_status=False,
    )
    with requests.Session() as session:
        session.mount(HOST, HTTPAdapter(max_retries=retry))
        for tries_left in (2, 1, 0):  # the adapter's retries end where the body begins
            response = session.get(url, timeout=TIMEOUT, stream=True)
            if not response.ok:
                raise requests.HTTPError(f"HTTP {response.status_code}")
            try:
                return response.content
            except (requests.exceptions.ChunkedEncodingError, requests.ConnectionError) as error:
                broken = error
                time.sleep(BACK_OFF if tries_left else 0)
    raise requests.HTTPError("the file broke off") from broken


def _download(source: Source) -> bytes:
    note(f"Downloading {source.path} from {source.repository}")
    cure = f"or set SENTX_DATA to a folder that holds {source.repository}/{source.path}."
    try:
        content = _get(source.url)
    except requests.RequestException as error:
        # requests wraps whatever `_Patient` raises.
        answers = [e for e in (error, *error.args) if isinstance(e, requests.HTTPError)]
        cause = f"{answers[0]}); try again later" if answers else "no answer); check the connection"
        raise Unavailable(f"Could not download {source.url} ({cause}, {cure}") from error
    if not source.matches(content):
        raise Unavailable(f"{source.url} came with the wrong hash; check for a login page, {cure}")
    return content


def mirror(folder: Path, datasets: Collection[str], whole: bool = False) -> int:
    """Fill `folder` for SENTX_DATA, and count its files. Those that are right already stay."""
    skipped = tuple(f"{name} " for name in ("yelp", "amazon", "captions") if name not in datasets)
    wanted = {
        folder / source.repository / source.path: source
        for source in _table()
        if not source.role.startswith(skipped) and (whole or source.sha256)
    }
    require_room(folder / "probe")
    failures: list[Unavailable] = []
    for path, source in wanted.items():
        if len(failures) == _GIVE_UP_AFTER or (
            path.is_file() and source.matches(path.read_bytes())
        ):
            continue
        try:
            content = fetch(source)
        except Unavailable as error:
            failures.append(error)
            continue
        with written_whole(path) as draft:
            draft.write_bytes(content)
    if failures:
        lacking = sum(not path.is_file() for path in wanted)
        raise Unavailable(
            f"{folder} still lacks {lacking} of {len(wanted)} files; run this again to carry on. "
            f"{failures[0]}"
        ) from failures[0]
    return len(wanted)


def decoded(content: bytes) -> UnicodeDammit:
    """The one place where bytes become text."""
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])


def decode_lines(content: bytes) -> list[str]:
    """The lines of a public file. A few of these files are not UTF-8."""
    lines = io.StringIO(decoded(content).unicode_markup, newline=None)
    return [line.removesuffix("\n") for line in lines]
