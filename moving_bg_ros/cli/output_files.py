"""Hands each processed frame to the writers of the result files."""

from __future__ import annotations

from contextlib import ExitStack, closing

from ..io.drawing import Overlay
from ..io.messages import FrameStats
from ..io.recordings.recording import RecordedFrame, UnreadableFrame
from ..io.results.cvat import CvatWriter
from ..io.results.events import QUIET_S, EventLog
from ..io.results.folder import ResultFolder, Run
from ..io.results.frame_writer import FrameWriter
from ..io.results.gallery import TrackGallery
from ..io.results.map_files import write_map_files
from ..io.results.syncing import SAVE_EVERY_S, DiskSync
from .processing import ProcessedFrame


class OutputFiles:
    """Every file that grows with the frames. It keeps `run`'s counts true to what has been written."""

    def __init__(
        self,
        folder: ResultFolder,
        run: Run,
        overlay: bool = False,
        bag: bool = False,
        masks: bool = True,
        clips: bool = False,
        world_frame: str = "",
    ) -> None:
        self._run, self._overlay = run, Overlay()
        self._video = self._bag = None
        self._unused: dict[str, tuple[int, int]] = {}  # by input: a count of frames, and its warning's index
        self._is_stream, self._saved_s = bool(run.request.get("stream")), 0.0
        with ExitStack() as stack:
            if self._is_stream:  # It cannot be read again.
                stack.enter_context(closing(DiskSync(folder, run)))
            self._files = stack.enter_context(closing(FrameWriter(folder, masks)))
            self._gallery = TrackGallery(folder)
            stack.callback(self._close_tracks, folder)
            self._cvat = stack.enter_context(closing(CvatWriter(folder.cvat_file)))
            clip_writer = None
            if clips:
                from ..io.results.clips import Clips

                clip_writer = Clips(QUIET_S)
            self._events = stack.enter_context(closing(EventLog(folder, clip_writer)))
            if overlay:
                from ..io.video_writer import VideoWriter

                self._video = stack.enter_context(VideoWriter(folder.overlay_file))
            if bag:
                from ..io.results.bag_writer import BagWriter

                self._bag = stack.enter_context(closing(BagWriter(folder.bag_folder, world_frame)))
            self.close = stack.pop_all().close

    def _close_tracks(self, folder: ResultFolder) -> None:
        self._gallery.close()
        if self._gallery.has_map:
            write_map_files(folder, self._run.input)

    def write(self, processed: ProcessedFrame) -> None:
        frame, result, run = processed.frame, processed.result, self._run
        stamp = frame.stamp if isinstance(frame, RecordedFrame) else None
        offset = self._files.write(stamp, result, processed.processing_s, frame.offset, processed.whereabouts)
        run.frames += 1
        run.states[result.state.value] = run.states.get(result.state.value, 0) + 1
        if isinstance(frame, UnreadableFrame):
            if not run.unreadable:
                run.warnings.append(f"frame {run.frames} is the first that could not be read: {frame.reason}")
            run.unreadable += 1
            return
        for name, reason in (("pose", result.pose_reason), ("depth", result.depth_reason)):
            if reason:
                self._warn_of(name, reason)
        if frame.new_encoding:
            self._gallery.finish_all()
        self._gallery.add(run.frames, offset.time_s, frame.image, result.detections, processed.whereabouts)
        if self._is_stream and offset.time_s - self._saved_s >= SAVE_EVERY_S:
            self._saved_s = offset.time_s
            self._gallery.save()
        self._cvat.write(offset.number, result.detections)
        self._events.add(run.frames, offset, frame.image, result.detections)
        run.tracks, run.events = self._gallery.count, self._events.count
        if self._video is not None:
            self._video.write(self._overlay.draw(frame.image, result), frame.stamp or frame.time_ns / 1e9)
        if self._bag is not None:
            self._bag.write(
                frame, result, FrameStats(processed.processing_s, dropped=run.unreadable, malformed=run.unreadable)
            )

    def _warn_of(self, name: str, reason: str) -> None:
        """One warning, with the latest reason: the first frames often have one of their own, that soon passes."""
        run = self._run
        count, index = self._unused.get(name, (0, len(run.warnings)))
        self._unused[name] = count + 1, index
        warning = f"no usable {name} in {count + 1} of the frames; in frame {run.frames}, {reason}"
        run.warnings[index : index + 1] = [warning]
