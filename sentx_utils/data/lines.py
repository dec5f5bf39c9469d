"""A user's plain text file, line by line, however their editor saved it."""

import codecs
import io
from collections.abc import Iterator

from sentx_utils.errors import SentxError
from sentx_utils.progress import note


def read_lines(stream: io.BufferedReader, name: str) -> Iterator[str]:
    """Lines without their endings, from UTF-8, UTF-16 with a byte-order mark, or Windows-1252."""
    utf16 = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    text = io.TextIOWrapper(stream, "utf-16" if utf16 else "utf-8-sig", "surrogateescape")
    refusal = f"{name} is not plain text in a known encoding (line {{}}); save it as UTF-8 text."
    number, told = 1, False
    try:
        for line in text:
            if "\0" in line:
                raise SentxError(refusal.format(number))
            if any("\udc80" <= character <= "\udcff" for character in line):  # bytes, not UTF-8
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
