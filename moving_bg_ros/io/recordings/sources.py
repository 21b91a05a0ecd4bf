"""What the user names as an input: a path, or a URL, whose password must stay out of messages and files."""

from __future__ import annotations

import itertools
import os
import re
from dataclasses import dataclass
from pathlib import Path

STANDARD_INPUT = "pipe:0"  # as FFmpeg calls it
_SCHEME = re.compile(r"[a-z][a-z0-9+]+:/", re.IGNORECASE)
_SECRETS = (
    re.compile(r"^\w[\w+]*:/+([^/]*:.*|[^/]*)@", re.DOTALL),  # to the last @: people do not escape a password's
    re.compile(r"(?:pass|pw|psw|token|key|secret|auth|sig)[\w-]*=([^&]*)", re.IGNORECASE),
)


@dataclass(frozen=True, repr=False)
class Url:
    address: str  # for FFmpeg only

    def __repr__(self) -> str:
        if self.address == STANDARD_INPUT:
            return "standard input"
        hidden = {
            at for pattern in _SECRETS for found in pattern.finditer(self.address) for at in range(*found.span(1))
        }
        runs = itertools.groupby(enumerate(self.address), key=lambda each: each[0] in hidden)
        return "".join("***" if secret else "".join(letter for _, letter in run) for secret, run in runs)

    @property
    def name(self) -> str:
        return repr(self)


Source = Path | Url


def source_of(text: str) -> Source:
    """A path becomes absolute, because a cluster's workers have working folders of their own."""
    if text == "-":
        return Url(STANDARD_INPUT)
    return Url(text) if _SCHEME.match(text) and not os.path.exists(text) else Path(os.path.abspath(text))


def is_stream(source: Source) -> bool:
    """Whether it can be read only once, and may never end."""
    return isinstance(source, Url) or os.path.exists(source) and (source.is_fifo() or source.is_char_device())
