"""Read the bytes of a source, detect their encoding, and decode them to text."""

import io
import os
import re
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from dtree_core.errors import DataError, check_type

from .options import MAX_BYTES, MEGABYTE

type Source = bytes | str | os.PathLike[str] | IO[Any]

_DETECTED_ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252", "cp932")
"""Detection is reliable on short files only among a few candidates. gb18030 contains GBK, and big5hkscs Big5."""
ENCODINGS = (*_DETECTED_ENCODINGS, "cp949", "cp1251", "cp1250", "mac-roman")
_SAMPLE_LINE_COUNT, _SAMPLE_WORD_COUNT = 2_000, 10_000

_OTHER_FORMAT_PREFIX = re.compile(r'\s*(%PDF|\{\\rtf|<!doctype|<html|<table|<\?xml|\[\s*\{|\{\s*")', re.IGNORECASE)
_WORD = re.compile(rb"(?:[\x81-\xfe]\d[\x81-\xfe]\d|[\x80-\xff][\x40-\xff]?|[A-Za-z])++")
"""In the Chinese encodings, the trailing bytes of a character may be in the ASCII range."""


class EncodingDetection(NamedTuple):
    """The encoding that chardet found, its confidence from 0 to 1, and the bytes that it examined."""

    encoding: str
    confidence: float
    sample: bytes


class DecodedText(NamedTuple):
    """`text` has line feeds as line ends, and no NUL. `detection` is None if the caller named the encoding."""

    text: str
    encoding: str
    detection: EncodingDetection | None


def read_bytes(source: Source) -> bytes:
    """Return the content of a path, an open file or bytes. Raise DataError if it is blank or exceeds `MAX_BYTES`."""
    if hasattr(source, "read"):
        content = source.read(MAX_BYTES + 1)
        source = content.encode("utf-8-sig") if isinstance(content, str) else content
    check_type("source", source, str, os.PathLike, bytes, bytearray, io.IOBase)
    if isinstance(source, str | os.PathLike):
        try:
            with Path(source).open("rb") as file:
                source = file.read(MAX_BYTES + 1)
        except OSError, ValueError:
            raise DataError("no_file", path=os.fspath(source)) from None
    assert isinstance(source, bytes | bytearray)
    if len(source) > MAX_BYTES:
        raise DataError("file_too_large", limit=MAX_BYTES // MEGABYTE)
    if not source or source.isspace():
        raise DataError("empty_file")
    return bytes(source)


def decode_text(content: bytes, encoding: str | None) -> DecodedText:
    """Decode `content` with `encoding`, which is detected if None, and normalize its line ends to line feeds.

    Raise DataError if the encoding is unknown or does not fit, or if the text is PDF, RTF, HTML, XML or JSON.
    """
    detection = None
    if not encoding:
        detection = _detect_encoding(content)
        encoding = detection.encoding
    try:
        text = content.decode(encoding).removeprefix("\ufeff").replace("\0", "")
    except UnicodeError as error:
        # The appended byte makes `splitlines` count the line of the error even if the error starts it.
        line_number = len((content[: getattr(error, "start", 0)] + b".").splitlines())
        raise DataError("wrong_encoding", encoding=encoding, line=line_number) from None
    except LookupError:
        raise DataError("bad_choice", option="encoding", value=encoding, choices=", ".join(ENCODINGS)) from None
    if _OTHER_FORMAT_PREFIX.match(text):
        raise DataError("unknown_format")
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    return DecodedText(text, encoding, detection)


def _detect_encoding(content: bytes) -> EncodingDetection:
    """Detect the encoding among `_DETECTED_ENCODINGS` with chardet. Raise DataError if none fits."""
    import chardet  # Imported late: it is slow to import, and needed only to read a file.

    sample = _sample_non_ascii_words(content)
    result = chardet.detect(sample, include_encodings=(*_DETECTED_ENCODINGS, "utf-8-sig"), compat_names=False)
    if not (encoding := result["encoding"]):
        raise DataError("unknown_format")
    return EncodingDetection(encoding.removesuffix("-sig"), result["confidence"], sample)


def _sample_non_ascii_words(content: bytes) -> bytes:
    """Return the first non-ASCII words, once each. chardet expects prose, and misreads GBK among numbers.

    Content with a NUL byte, which may be UTF-16, is returned complete.
    """
    if b"\0" in content:  # UTF-16 cannot be split at an arbitrary byte.
        return content
    if content.isascii():
        return b""
    lines = islice((line for line in io.BytesIO(content) if not line.isascii()), _SAMPLE_LINE_COUNT)
    words = islice(_WORD.finditer(b"".join(lines)), _SAMPLE_WORD_COUNT)
    return b" ".join(dict.fromkeys(word[0] for word in words if not word[0].isascii()))
