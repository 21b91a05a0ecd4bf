"""What the user names as an input: a path, or a URL, of which only the scheme, host and port are ever shown."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

STANDARD_INPUT = "pipe:0"  # as FFmpeg calls it
# Also a login with no scheme before it, and a URL behind another protocol's name, or in stray quotes.
_LIKE_URL = re.compile(r"[a-z][a-z0-9+]+:/|.*://|[^/]*:[^/]*@", re.IGNORECASE | re.DOTALL)
_SCHEME = re.compile(r"[a-z][a-z0-9+]+:/+", re.IGNORECASE)
# People do not escape passwords. So with an @ in the path or the query, what looks like the host may be part of one.
_HOST = re.compile(r"(?:[^/?#]*@)?((?:[\w.-]*|\[[0-9a-f:.]+\])(?::\d{1,5})?)(?:[/?#][^@]*)?", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Url:
    address: str  # for FFmpeg only: the login, the path and the query may each hold a secret

    def __repr__(self) -> str:
        if self.address == STANDARD_INPUT:
            return "standard input"
        if not (scheme := _SCHEME.match(self.address)):
            return "the URL"
        host = _HOST.fullmatch(self.address, scheme.end())
        return scheme[0] + (host[1] if host else "***")

    @property
    def name(self) -> str:
        return repr(self)

    @property
    def scheme(self) -> str:
        return self.address.partition(":")[0]


Source = Path | Url


def source_of(text: str) -> Source:
    """A path becomes absolute, because a cluster's workers have working folders of their own."""
    if text == "-":
        return Url(STANDARD_INPUT)
    if not _LIKE_URL.match(text) or os.path.exists(text):
        return Path(os.path.abspath(text))
    return Url(re.sub(r"^\w+(?=://)", lambda scheme: scheme[0].lower(), text.strip()))  # FFmpeg knows no RTSP://


def without_secrets(text: str) -> str:
    """The text up to its first URL, and what may be shown of that. A URL may hold spaces, so the rest is cut."""
    return re.sub(r"\w+://.*|[^\s/']*:[^\s/]*@.*", lambda found: str(Url(found[0])), text, flags=re.DOTALL)


def is_sdp(source: Source) -> bool:
    return isinstance(source, Path) and source.suffix.lower() == ".sdp" and os.path.isfile(source)


def is_device(source: Source) -> bool:
    return isinstance(source, Path) and os.path.exists(source) and source.is_char_device()


def is_pipe(source: Source) -> bool:
    return source.address == STANDARD_INPUT if isinstance(source, Url) else os.path.exists(source) and source.is_fifo()


def is_stream(source: Source) -> bool:
    """Whether it can be read only once, and may never end."""
    return isinstance(source, Url) or is_sdp(source) or is_device(source) or is_pipe(source)
