"""A user's plain text file, line by line, however their editor saved it."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial

from sentx_utils.errors import SentxError
from sentx_utils.progress import note

MAX_LINE = 1_000_000  # characters
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


def read_lines(stream: io.BufferedReader, name: str, longest: int = MAX_LINE) -> Iterator[str]:
    """Lines without their endings, from UTF-8, UTF-16 with a byte-order mark, or Windows-1252."""
    utf16 = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    text = io.TextIOWrapper(stream, "utf-16" if utf16 else "utf-8-sig", "surrogateescape")
    refusal = f"{name} is not plain text in a known encoding (line {{}}); save it as UTF-8 text."
    number, told = 1, False
    try:
        for line in iter(partial(text.readline, longest + 1), ""):
            if "\0" in line:
                raise SentxError(refusal.format(number))
            if len(line.removesuffix("\n")) > longest:
                raise SentxError(
                    f"Line {number} of {name} has over {longest:,} characters; break it up."
                )
            if _NOT_UTF8.search(line):
                line = line.encode("utf-8", "surrogateescape").decode("cp1252")
                if not told:
                    note(
                        f"Line {number} of {name} is not UTF-8; reading such lines as Windows-1252"
                    )
                told = True
            yield line.removesuffix("\n")
            number += 1
    except UnicodeError as error:
        raise SentxError(refusal.format(number)) from error
