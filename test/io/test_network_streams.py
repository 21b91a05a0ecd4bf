"""RTP, restarts and drop-outs. Every sender and server here is the test's own, on loopback."""

import base64
import functools
import itertools
import re
import socket
import struct
import threading
import time
from contextlib import closing, contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.io.errors import InputError
from moving_bg_ros.io.recordings import receiver
from moving_bg_ros.io.recordings.live_clock import LiveClock
from moving_bg_ros.io.recordings.opening import open_recording
from moving_bg_ros.io.recordings.rtp import RtpPacket, codec_of, coded_frames, in_order
from moving_bg_ros.io.recordings.sdp import read_sdp
from moving_bg_ros.io.recordings.selection import Selection
from moving_bg_ros.io.recordings.sources import source_of

COUNT, RATE, HOST = 20, 25, "127.0.0.1"
ALL = list(range(COUNT))
KLV_KEY = bytes.fromhex("060e2b34020b01010e01030101000000")


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setenv("no_proxy", HOST)
    monkeypatch.setattr(receiver, "_RETRY_S", 0.05)


def barred(index):
    """Noise, so that a frame takes several packets, under a bar that tells the index."""
    image = np.random.default_rng(index).integers(0, 120, (64, 8 * COUNT, 3), np.uint8)
    image[:16, 8 * index : 8 * index + 8] = 255
    return image


def indices(frames):
    return [int(frame.image[:16].mean(axis=(0, 2)).argmax()) // 8 for frame in frames]


def encode(container, codec, with_klv=False):
    options = {"bf": "2"} if codec == "libx264" else {"x265-params": "log-level=none:pools=1:bframes=0"}
    video = container.add_stream(codec, rate=RATE, options=options | {"preset": "ultrafast"})
    encoder = video.codec_context
    encoder.height, encoder.width, encoder.pix_fmt = *barred(0).shape[:2], "yuv420p"
    data = container.add_data_stream("klv") if with_klv else None
    for index in ALL:
        picture = av.VideoFrame.from_ndarray(barred(index), format="bgr24")
        picture.pts = index
        container.mux(video.encode(picture))
        if data is not None:
            packet = av.Packet(KLV_KEY + bytes([1, index]))
            packet.stream, packet.time_base, packet.pts, packet.dts = data, Fraction(1, RATE), index, index
            container.mux(packet)
    container.mux(video.encode(None))


@contextmanager
def udp_socket():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as own:
        own.bind((HOST, 0))
        yield own


@functools.cache
def datagrams(codec="libx264", kind="rtp", ssrc=7, first_number=65_500):
    """As FFmpeg sends them, with one key frame and so one set of parameters. RTCP comes among them."""
    with udp_socket() as own:
        own.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**20)
        options = {"ssrc": str(ssrc), "seq": str(first_number)} if kind == "rtp" else {}
        with av.open(f"udp://{HOST}:{own.getsockname()[1]}", "w", format=kind, options=options) as container:
            encode(container, codec, with_klv=kind == "mpegts")
        own.setblocking(False)
        received = []
        with suppress(BlockingIOError):
            while True:
                received.append(own.recv(2**16))
    return received


def free_port():
    with udp_socket() as own:
        return own.getsockname()[1]


def received(source, port, *bursts, count=None, pause_s=0.0, timeout_s=0.6, telemetry=None):
    """The frames until the stream stalls, the stream, and its error. Sending starts once it listens."""

    def send():
        while f":{port:04X} " not in Path("/proc/net/udp").read_text():
            time.sleep(0.005)
        with udp_socket() as own:
            for burst in bursts:
                for data in burst:
                    own.sendto(data, (HOST, port))
                    time.sleep(0.0005)
                time.sleep(pause_s)

    threading.Thread(target=send, daemon=True).start()
    return read(source, count, timeout_s, telemetry)


def read(source, count=None, timeout_s=0.6, telemetry=None):
    stream, frames = open_recording(source_of(str(source)), Selection(timeout_s=timeout_s, telemetry=telemetry)), []
    try:
        with closing(stream.frames()) as coming:
            frames.extend(itertools.islice(coming, count))
    except InputError as error:
        return frames, stream, str(error)
    return frames, stream, ""


@pytest.mark.parametrize(
    ("scheme", "codec", "kind"),
    [
        ("udp", "libx264", "rtp"),
        ("rtp", "libx265", "rtp"),
        ("rtp", "libx264", "rtp_mpegts"),
        ("udp", "libx264", "mpegts"),
    ],
)
def test_a_port_gives_the_video_from_its_first_frame(scheme, codec, kind):
    port = free_port()
    frames, stream, _ = received(f"{scheme}://{HOST}:{port}", port, datagrams(codec, kind), count=15, timeout_s=10)
    assert indices(frames) == ALL[:15]
    assert np.diff([frame.stamp for frame in frames]) == pytest.approx([1 / RATE] * 14)
    assert stream.warnings == []


def test_klv_comes_with_the_times_of_the_frames():
    port, sent = free_port(), datagrams(kind="mpegts")  # With telemetry on, its reader would take the packets.
    frames, stream, _ = received(f"udp://{HOST}:{port}", port, sent, count=15, timeout_s=10, telemetry="none")
    times_s = {data[-1]: time_s for time_s, data in stream.klv}
    assert [times_s[index] for index in range(10)] == pytest.approx([frame.stamp for frame in frames[:10]], abs=0.1)


def without_parameter_sets():
    """The datagrams but for the one with the sets, and those as an SDP file has them."""
    (sets,) = (each for each in datagrams() if codec_of(each[12:]))
    units = b"".join(data for data, _ in coded_frames("h264", [(RtpPacket.parse(sets, 0), 0)])).split(b"\0\0\0\1")[1:]
    return [each for each in datagrams() if each != sets], b",".join(map(base64.b64encode, units[:2])).decode()


def test_parameter_sets_that_only_the_sdp_file_has(tmp_path):
    (sent, sets), port = without_parameter_sets(), free_port()
    assert ".sdp file" in received(f"udp://{HOST}:{port}", port, sent)[2]
    port = free_port()
    lines = ["SDP:", "v=0", f"c=IN IP4 {HOST}", "m=audio 9 RTP/AVP 0", f"m=video {port} RTP/AVP 96"]
    lines += ["a=rtpmap:96 H264/90000", f"a=fmtp:96 packetization-mode=1; sprop-parameter-sets={sets}; x=1"]
    (tmp_path / "drone.SDP").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert indices(received(tmp_path / "drone.SDP", port, sent, count=15, timeout_s=10)[0]) == ALL[:15]


@pytest.mark.parametrize(
    ("line", "address"),
    [
        ("c=IN IP4 192.0.2.1", "udp://0.0.0.0:5600"),
        ("c=IN IP4 233.252.0.1/16", "udp://233.252.0.1:5600"),
        ("c=IN IP6 ::1", "udp://[::1]:5600?localaddr=::1"),
        ("", "udp://:5600"),
    ],
)
def test_the_address_that_an_sdp_file_stands_for(tmp_path, line, address):
    (tmp_path / "a.sdp").write_text(f"m=video 5600 RTP/AVP 97\n{line}\na=rtpmap:97 h265/90000")
    description = read_sdp(tmp_path / "a.sdp")
    assert (description.address, description.payload_type, description.codec) == (address, 97, "hevc")


@pytest.mark.parametrize(("text", "cause"), [("v=0", "no video"), ("m=video 0 RTP/AVP 96", "camera's URL")])
def test_an_sdp_file_that_cannot_be_used(tmp_path, text, cause):
    (tmp_path / "a.sdp").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_sdp(tmp_path / "a.sdp")


def test_a_restarted_sender_is_followed_across_its_pause_and_sound_on_the_port_is_left_out():
    sound = (struct.pack(">BBHII", 128, 98, number, 960 * number, 99) + b"\x78opus" for number in itertools.count())
    first = [each for pair in zip(datagrams(), sound, strict=False) for each in pair]
    port, second = free_port(), datagrams("libx265", ssrc=8, first_number=65_000)
    frames, stream, _ = received(f"udp://{HOST}:{port}", port, first, second, pause_s=1, count=35, timeout_s=10)
    assert indices(frames) == (ALL + ALL)[:35]
    assert min(np.diff([frame.stamp for frame in frames])) > 0
    assert "came back" in stream.warnings[0]


def test_lost_packets_are_counted_and_the_frames_go_on():
    port, sent = free_port(), datagrams()
    frames, stream, error = received(f"udp://{HOST}:{port}", port, sent[:30] + sent[32:50], sent[50:], pause_s=0.15)
    assert indices(frames)[-1] == ALL[-1]
    assert stream.warnings[0].startswith("2 packets were lost")
    assert "stalled" in error


@given(st.integers(0, 2**16 - 1), st.permutations(range(1, 12)), st.lists(st.integers(0, 11)))
def test_packets_are_put_in_order_and_repeats_dropped(first, order, repeats):
    packets = [RtpPacket(1, 96, (first + each) % 2**16, each, True, b"", 0.0) for each in (0, *order, *repeats)]
    assert [(packet.ticks, lost) for packet, lost in in_order(packets)] == [(each, 0) for each in range(12)]


def test_header_extensions_and_padding_are_no_part_of_the_payload():
    data = struct.pack(">BBHII", 128 | 32 | 16 | 1, 128 | 96, 1, 2, 3) + b"csrc" + b"\xbe\xde\0\1more" + b"video\0\0\3"
    assert RtpPacket.parse(data, 0.0) == RtpPacket(3, 96, 1, 2, True, b"video", 0.0)


@given(st.lists(st.binary(max_size=24)), st.sampled_from(["h264", "hevc"]))
def test_no_datagram_makes_up_bytes(payloads, codec):
    packets = list(filter(None, (RtpPacket.parse(b"\x80\x60" + each, 0.0) for each in payloads)))
    assert all(codec_of(each.payload) in (None, "h264", "hevc") for each in packets)
    assert sum(len(data) for data, _ in coded_frames(codec, in_order(packets))) <= 2 * sum(map(len, payloads))


@pytest.mark.parametrize(
    ("own_s", "arrivals_s", "expected_s"),
    [
        ([50, 50.1, 0, 0.1], [0, 0.1, 0.23, 0.3], [50, 50.1, 50.2, 50.3]),  # They start afresh.
        ([50, 50.1, 3600, 3600.1], [0, 0.1, 0.2, 0.3], [50, 50.1, 50.2, 50.3]),  # The clock is set.
        ([50, 50.1, 0, 0.1], [0, 0.1, 7, 7.1], [50, 50.1, 57, 57.1]),  # The camera was off meanwhile.
        ([50, 50.1, 57, 57.1], [0, 7, 7, 7.1], [50, 50.1, 57, 57.1]),  # a true gap, with a frame held up by it
        ([50, 50.1, 50.2, 50.3], [0, 0.1, 7, 7], [50, 50.1, 50.2, 50.3]),  # late, but whole
        ([50, 50, 50, 50], [0, 0.1, 0.2, 0.3], [50, 50.1, 50.2, 50.3]),  # They stand still.
    ],
)
def test_a_jump_in_the_times_is_bridged_by_the_time_that_passed(own_s, arrivals_s, expected_s):
    clock = LiveClock()
    clock.reconnected(0.04)
    assert list(map(clock.time_of, own_s, arrivals_s)) == pytest.approx(expected_s)


@contextmanager
def server(*visits):
    """Gives its port. Each of `visits` serves one connection, which then stays open if it returns True."""
    with socket.create_server((HOST, 0)) as listener:
        kept = []

        def serve():
            with suppress(OSError):
                for visit in visits:
                    kept.append(peer := listener.accept()[0])
                    if not visit(peer):
                        peer.shutdown(socket.SHUT_WR)
                listener.shutdown(socket.SHUT_RDWR)

        threading.Thread(target=serve, daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            for peer in kept:
                peer.close()


def rtsp(peer, then_silent=False, restart_at=None):
    sdp = f"v=0\r\nc=IN IP4 {HOST}\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H265/90000\r\na=control:video\r\n"
    request = ""
    while not request.startswith("PLAY"):
        request = peer.recv(4096).decode()
        body, number = sdp if request.startswith("DESCRIBE") else "", re.search(r"CSeq: (\d+)", request)[1]
        fields = (
            f"CSeq: {number}\r\nSession: 1\r\nTransport: RTP/AVP/TCP;interleaved=0-1\r\nContent-Length: {len(body)}"
        )
        peer.sendall(f"RTSP/1.0 200 OK\r\n{fields}\r\n\r\n{body}".encode())
    index = 0
    for data in datagrams("libx265"):
        if packet := RtpPacket.parse(data, 0.0):
            ticks = 90_000 * (3600 if restart_at is None or index < restart_at else 1) + index * 90_000 // RATE
            peer.sendall(struct.pack(">cBH", b"$", 0, len(data)) + data[:4] + struct.pack(">I", ticks) + data[8:])
            index += packet.ends_frame
    return then_silent


def test_rtsp_stamps_that_start_afresh_lose_no_frame():
    with server(functools.partial(rtsp, restart_at=8)) as port:
        frames, stream, error = read(f"rtsp://{HOST}:{port}/live")
    assert (indices(frames), error, stream.warnings) == (ALL, "", ["the server ended the stream"])
    assert [frame.offset.time_s for frame in frames] == pytest.approx([index / RATE for index in ALL], abs=0.05)


@pytest.mark.parametrize("then_silent", [False, True])
def test_a_camera_that_hangs_up_or_goes_silent_is_opened_again(monkeypatch, then_silent):
    monkeypatch.setattr(receiver, "_DEAD_AFTER_S", 0.5)
    with server(functools.partial(rtsp, then_silent=then_silent), lambda peer: None, rtsp) as port:
        frames, stream, _ = read(f"rtsp://{HOST}:{port}/live", count=30, timeout_s=10)
    assert indices(frames)[-10:] in [ALL[skipped : skipped + 10] for skipped in range(4)]
    assert min(np.diff([frame.offset.time_s for frame in frames])) > 0
    assert [frame.offset.number for frame in frames] == list(range(1, 31))
    assert "came back" in stream.warnings[0]


@pytest.mark.parametrize("states_size", [False, True])
def test_a_file_on_a_web_server_is_read_once(states_size):
    data = b"".join(datagrams(kind="mpegts"))

    def http(peer):
        peer.recv(4096)
        peer.sendall(b"HTTP/1.0 200 OK\r\n" + b"Content-Length: %d\r\n" % len(data) * states_size + b"\r\n" + data)

    with server(http, http, http) as port:
        frames, _, error = read(f"http://{HOST}:{port}/a.ts", timeout_s=10)
    assert (indices(frames), error) == (ALL, "")
