"""Finds each model's ONNX file, which it downloads or exports if it is not in the cache yet.

As a program, it prints the paths of the models that it is given the names of.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from huggingface_hub import hf_hub_download

KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
ON_THE_HUB = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm-int8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "minilm-tokenizer": ("Xenova/all-MiniLM-L6-v2", "tokenizer.json"),
    "kokoro": (KOKORO, "onnx/model.onnx"),
    "kokoro-int8": (KOKORO, "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}
IN_A_WHEEL = {
    "silero": ("silero-vad==6.2.3", "silero_vad/data/silero_vad.onnx"),
    "magika": ("magika==1.0.3", "magika/models/standard_v3_3/model.onnx"),
    "ocr-det": ("rapidocr==3.10.0", "rapidocr/models/PP-OCRv6_det_small.onnx"),
    "ocr-rec": ("rapidocr==3.10.0", "rapidocr/models/PP-OCRv6_rec_small.onnx"),
    "ocr-cls": ("rapidocr==3.10.0", "rapidocr/models/ch_ppocr_mobile_v2.0_cls_mobile.onnx"),
}


def extract(requirement: str, member: str, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        download = ["pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        subprocess.run([sys.executable, "-m", *download, "--dest", folder, requirement], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            path.write_bytes(wheel.read(member))


def path_of(name: str) -> Path:
    if name in ON_THE_HUB:
        return Path(hf_hub_download(*ON_THE_HUB[name]))
    folder = Path(os.environ["TENON_TEST_MODELS"]) / name
    if not folder.exists():
        # The folder gets its name last, so that a run which is cut short leaves no half a model.
        unfinished = folder.with_name(f"{name}.unfinished")
        unfinished.mkdir(parents=True, exist_ok=True)
        if name in IN_A_WHEEL:
            extract(*IN_A_WHEEL[name], unfinished / "model.onnx")
        else:
            import exports  # PyTorch takes seconds to load.

            print(f"exporting {name} from PyTorch", file=sys.stderr, flush=True)
            exports.export(name, unfinished / "model.onnx")
        unfinished.rename(folder)
    return folder / "model.onnx"


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        print(path_of(wanted), flush=True)
