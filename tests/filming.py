"""Synthetic videos: drawn hands on a bench, as a camera above it sees them. MediaPipe takes them for hands."""

import numpy as np

# A right hand with its back to the camera and its fingers up: each finger's joints in centimetres, and its width.
FINGERS = [
    ([(-1.8, -1.5), (-4.6, -4.2), (-6.6, -6.6), (-8.0, -8.8)], 2.2),
    ([(-2.6, -9.0), (-3.5, -13.0), (-4.0, -15.3), (-4.4, -17.2)], 1.9),
    ([(-0.4, -9.5), (-0.5, -13.9), (-0.55, -16.5), (-0.6, -18.5)], 1.9),
    ([(1.7, -9.0), (2.3, -13.0), (2.7, -15.4), (3.0, -17.3)], 1.8),
    ([(3.5, -8.0), (4.9, -11.0), (5.7, -12.7), (6.3, -14.3)], 1.6),
]
PALM = [(-2.8, 0), (-3.8, -5), (-3.5, -9.3), (-0.4, -10.2), (2.4, -9.6), (4.3, -8), (4.0, -3), (2.8, 0)]


def bench(left=None, right=None, scale=9):
    """A 640 by 480 picture with each hand's wrist at the given pixel, at `scale` pixels to a centimetre."""
    import cv2

    picture = np.full((480, 640, 3), (110, 120, 100), np.float32)
    for wrist, side in ((left, -1), (right, 1)):
        if wrist is None:
            continue

        def at(points, wrist=wrist, side=side):
            return (np.array(points) * (side, 1) * scale + wrist).astype(np.int32)

        mask = np.zeros((480, 640), np.uint8)
        cv2.fillPoly(mask, [at(PALM)], 255)
        for points, width in [*FINGERS, ([(0, 0), (0.5, 40)], 5.8)]:
            cv2.polylines(mask, [at(points)], False, 255, round(width * scale))
        roundness = np.minimum(cv2.distanceTransform(mask, cv2.DIST_L2, 3) / scale, 1)[..., None] ** 0.5
        picture = np.where(mask[..., None], (0.55 + 0.45 * roundness) * (150, 175, 225), picture)
        for points, _ in FINGERS:
            cv2.circle(picture, at(points[-1]).tolist(), round(0.5 * scale), (190, 195, 240), -1)
    return cv2.GaussianBlur(picture, (0, 0), 1.2).astype(np.uint8)


def film(path, pictures, rate=30):
    import cv2

    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), rate, pictures[0].shape[1::-1])
    list(map(writer.write, pictures))
    writer.release()
    return path
