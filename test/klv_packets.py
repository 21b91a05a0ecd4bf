"""KLV as a sender writes it."""

import struct

LOCAL_KEY = bytes.fromhex("060e2b34020b01010e01030101000000")
UNIVERSAL_KEY = bytes.fromhex("060e2b34020101010e01010201010000")
# Each item's tag, bytes and range.
ITEMS = {
    "heading": (5, 2, 0, 360), "pitch": (6, 2, -20, 20), "roll": (7, 2, -50, 50), "latitude": (13, 4, -90, 90),
    "longitude": (14, 4, -180, 180), "altitude": (15, 2, -900, 19000), "fov": (16, 2, 0, 180),
    "azimuth": (18, 4, 0, 360), "elevation": (19, 4, -180, 180), "twist": (20, 4, 0, 360), "range": (21, 4, 0, 5e6),
    "centre_latitude": (23, 4, -90, 90), "centre_longitude": (24, 4, -180, 180), "ground": (25, 2, -900, 19000),
}  # fmt: skip


def with_length(value):
    return (bytes([len(value)]) if len(value) < 128 else b"\x82" + len(value).to_bytes(2, "big")) + value


def local_set(raw=b"", utc_s=1.7e9, **values):
    body = b"\x02" + with_length(round(utc_s * 1e6).to_bytes(8, "big")) + raw
    for name, value in values.items():
        tag, size, lowest, highest = ITEMS[name]
        signed = lowest == -highest
        share = value / highest if signed else (value - lowest) / (highest - lowest)
        body += bytes([tag, size]) + round(share * (2 ** (8 * size - signed) - 1)).to_bytes(size, "big", signed=signed)
    packet = (LOCAL_KEY + with_length(body + b"\x01\x02\0\0"))[:-2]
    return packet + (sum(byte << 8 * (1 - at % 2) for at, byte in enumerate(packet)) & 0xFFFF).to_bytes(2, "big")


def universal_set(values):
    """By the second half of each key."""
    items = (
        bytes.fromhex(f"060e2b3401010101{key}") + with_length(struct.pack(">d", each)) for key, each in values.items()
    )
    return UNIVERSAL_KEY + with_length(b"".join(items))
