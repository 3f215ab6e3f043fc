"""Takes a pose model and a clip out of the two wheels in a folder. It imports MediaPipe, so run it with no network."""

import sys
import zipfile
from pathlib import Path

import flatbuffers
from mediapipe.tasks.metadata import metadata_schema_py_generated as about
from mediapipe.tasks.metadata import schema_py_generated as tflite


def made(kind, **fields):
    value = kind()
    vars(value).update(fields)
    return value


def packed(value, identifier):
    builder = flatbuffers.Builder(0)
    builder.Finish(value.Pack(builder), identifier)
    return bytes(builder.Output())


def with_metadata(network):
    """The landmark network with what MediaPipe Tasks must be told: that its input runs from 0 to 255."""
    model = tflite.ModelT.InitFromObj(tflite.Model.GetRootAsModel(network, 0))
    scaling = made(
        about.ProcessUnitT,
        optionsType=about.ProcessUnitOptions.NormalizationOptions,
        options=made(about.NormalizationOptionsT, mean=[0.0], std=[255.0]),
    )
    graph = made(
        about.SubGraphMetadataT,
        inputTensorMetadata=[made(about.TensorMetadataT, processUnits=[scaling])],
        outputTensorMetadata=[about.TensorMetadataT() for _ in model.subgraphs[0].outputs],
    )
    metadata = packed(made(about.ModelMetadataT, subgraphMetadata=[graph]), b"M001")
    model.metadata = [made(tflite.MetadataT, name="TFLITE_METADATA", buffer=len(model.buffers))]
    model.buffers.append(made(tflite.BufferT, data=list(metadata)))
    return packed(model, b"TFL3")


folder = Path(sys.argv[1])
with zipfile.ZipFile(next(folder.glob("sports2d-*.whl"))) as wheel:
    (folder / "people.mp4").write_bytes(wheel.read("Sports2D/Demo/demo.mp4"))
with zipfile.ZipFile(next(folder.glob("mediapipe-*.whl"))) as wheel:
    detector = wheel.read("mediapipe/modules/pose_detection/pose_detection.tflite")
    landmarks = with_metadata(wheel.read("mediapipe/modules/pose_landmark/pose_landmark_full.tflite"))
with zipfile.ZipFile(folder / "pose.task", "w") as bundle:
    bundle.writestr("pose_detector.tflite", detector)
    bundle.writestr("pose_landmarks_detector.tflite", landmarks)
