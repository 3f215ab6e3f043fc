"""Frames a second through taskprog's camera code, beside bare MediaPipe on the same pictures.

    python benchmarks/camera.py VIDEO MODEL

Both sides decode the video and find one
pose in each picture. Ours also follows one person, converts the pose, makes the preview and packs it for the pipe.
Times are CPU times, the best of three turns each.
"""

import argparse
import pickle
import time
from itertools import islice
from pathlib import Path

from taskprog.devices.camera.feeds import open_feed
from taskprog.devices.camera.finder import Finder
from taskprog.devices.camera.pictures import preview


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


def ours(model):
    finder = Finder(Path(model))

    def look(shot):
        body = finder.find(shot.picture, shot.time)
        return pickle.dumps((body and body.pose, preview(shot.picture, body)))

    return look


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", nargs="?")
    parser.add_argument("model", nargs="?")
    parser.add_argument("--frames", type=int, default=80)
    args = parser.parse_args()
    if not args.model:
        print("Give a video of a person, and MediaPipe's pose model.")
        return
    turns = [[seconds(args.video, args.frames, side(args.model)) for side in (bare, ours)] for _ in range(3)]
    theirs, mine = map(min, zip(*turns))
    print(f"Frames for each second of CPU: bare {1 / theirs:.1f}, taskprog {1 / mine:.1f}.")
    print(f"Our share is {1 - theirs / mine:.1%}.")


if __name__ == "__main__":
    main()
