"""Frames a second through taskprog's camera code, beside bare decoding and bare MediaPipe on the same pictures.

    python benchmarks/camera.py VIDEO [MODEL]

Every side decodes the video. With MODEL, two also find a pose in each picture.
Times are CPU times, the best of three turns each.
"""

import argparse
import time
from itertools import islice
from pathlib import Path

from taskprog.devices.camera.feeds import open_feed
from taskprog.devices.camera.finder import BodyFinder
from taskprog.devices.camera.thumbnails import Thumbnails


def seconds(video, frames, look):
    """CPU seconds for each picture, once the first ten have found the person."""
    shots = iter(open_feed(video).read, None)
    list(map(look, islice(shots, 10)))
    began = time.process_time()
    count = len(list(map(look, islice(shots, frames))))
    return (time.process_time() - began) / count


def bare(model):
    import cv2
    import mediapipe as mp

    vision = mp.tasks.vision
    options = vision.PoseLandmarkerOptions(mp.tasks.BaseOptions(model), vision.RunningMode.VIDEO)
    landmarker = vision.PoseLandmarker.create_from_options(options)
    return lambda shot: landmarker.detect_for_video(
        mp.Image(mp.ImageFormat.SRGB, cv2.cvtColor(shot.picture, cv2.COLOR_BGR2RGB)), round(1000 * shot.time)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video")
    parser.add_argument("model", nargs="?")
    parser.add_argument("--frames", type=int, default=80)
    args = parser.parse_args()
    sides = {"bare decoding": lambda: id, "see=picture": lambda: Thumbnails().find}
    if args.model:
        sides |= {"bare MediaPipe": lambda: bare(args.model), "see=body": lambda: BodyFinder(Path(args.model)).find}
    turns = [[seconds(args.video, args.frames, side()) for side in sides.values()] for _ in range(3)]
    for name, times in zip(sides, zip(*turns)):
        print(f"{name}: {1 / min(times):.0f} frames for each second of CPU")


if __name__ == "__main__":
    main()
