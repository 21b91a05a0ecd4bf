"""An SDP file (RFC 8866): where a sender's RTP video arrives, and what it holds."""

from __future__ import annotations

import base64
import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..text_files import read_text
from .rtp import START_CODE

_LARGEST_BYTES = 2**16
_CODECS = {"H264": "h264", "H265": "hevc", "HEVC": "hevc"}


@dataclass(frozen=True)
class Description:
    address: str  # to listen on, as FFmpeg takes it
    payload_type: int
    codec: str | None  # None for all but H.264 and H.265
    parameter_sets: bytes  # in Annex B form; some senders put them nowhere else


def read_sdp(path: Path) -> Description:
    session, *media = re.split(r"^\s*m=", read_text(path, _LARGEST_BYTES), flags=re.MULTILINE)
    video = next(filter(None, (re.match(r"video +(\d+)\S* +(\S+) +(\d+).*", each, re.DOTALL) for each in media)), None)
    if video is None:
        raise InputError("it describes no video: it needs a line such as 'm=video 5600 RTP/AVP 96'")
    port, transport, payload_type = video.groups()
    if not 0 < int(port) < 2**16:
        raise InputError(f"its video has the port {port}; if an RTSP camera gave this file, give the camera's URL")
    name = re.search(rf"a=rtpmap: *{payload_type} +(\w+)", video[0])
    codec = _CODECS.get(name[1].upper()) if name and transport.upper().startswith("RTP/AVP") else None
    values = dict(re.findall(r"sprop-(parameter-sets|[vsp]ps) *= *([\w+/=,]+)", video[0]))
    encoded = ",".join(values.get(each, "") for each in ("parameter-sets", "vps", "sps", "pps")).split(",")
    try:
        sets = b"".join(START_CODE + base64.b64decode(each + "==") for each in encoded if each)
    except ValueError:
        raise InputError("its parameter sets (sprop-) are not base64") from None
    return Description(_listening_address(video[0] + session, port), int(payload_type), codec, sets)


def _listening_address(text: str, port: str) -> str:
    """Any address but a group's or loopback may be the sender's own, so it means every interface."""
    stated = re.search(r"^\s*c=IN +IP[46] +([^\s/]+)", text, re.MULTILINE)
    try:
        host = ipaddress.ip_address(stated[1].replace("localhost", "127.0.0.1") if stated else "")
    except ValueError:
        return f"udp://:{port}"
    if not (host.is_multicast or host.is_loopback):
        host = type(host)(0)
    address = f"udp://{host}:{port}" if host.version == 4 else f"udp://[{host}]:{port}"
    return f"{address}?localaddr={host}" if host.is_loopback else address
