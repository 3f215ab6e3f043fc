"""Takes the models of a body and of a hand, and a clip, out of the two wheels in a folder."""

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
    """The network with what MediaPipe Tasks must be told: that its input runs from 0 to 255."""
    if b"TFLITE_METADATA" in network:
        return network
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
bundles = {
    "pose.task": {"pose_detector": "pose_detection", "pose_landmarks_detector": "pose_landmark_full"},
    "hands.task": {"hand_detector": "palm_detection_full", "hand_landmarks_detector": "hand_landmark_full"},
}
with zipfile.ZipFile(next(folder.glob("mediapipe-*.whl"))) as wheel:
    paths = {Path(name).stem: name for name in wheel.namelist() if name.endswith(".tflite")}
    for file, networks in bundles.items():
        with zipfile.ZipFile(folder / file, "w") as bundle:
            for name, stem in networks.items():
                bundle.writestr(f"{name}.tflite", with_metadata(wheel.read(paths[stem])))
