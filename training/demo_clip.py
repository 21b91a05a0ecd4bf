"""Renders the clip that the demos play, with its labels and poses: `make demo-clip`."""

import av
import numpy as np

from moving_bg_ros.evaluation.fly_over import FPS, FRAMES, LABELS_FILE, POSES_FILE, SIZE, VIDEO_FILE

from .simulator.scenes import SCENES, scene

SCENE = "parallax"


def write_poses() -> None:
    camera = SCENES[SCENE](SIZE).camera
    poses, intrinsics = [camera.pose(number / FPS) for number in range(FRAMES)], camera.matrix(0).flat[[0, 4, 2, 5]]
    np.savez_compressed(POSES_FILE, poses=poses, intrinsics=intrinsics)


if __name__ == "__main__":
    write_poses()
    clip = scene(SCENE, FRAMES, SIZE, FPS)
    with av.open(str(VIDEO_FILE), "w") as container:
        stream = container.add_stream("libx264", rate=FPS, options={"crf": "22", "preset": "slow"})
        stream.codec_context.width, stream.codec_context.height = SIZE
        for image in [*(av.VideoFrame.from_ndarray(each.image, format="bgr24") for each in clip), None]:
            container.mux(stream.encode(image))
    boxes = [(number, *box) for number, frame in enumerate(clip) for box in frame.boxes.values()]
    masks = np.packbits([frame.mask for frame in clip], axis=2)
    np.savez_compressed(LABELS_FILE, masks=masks, boxes=np.array(boxes, np.int16))
