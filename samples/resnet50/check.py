"""Holds the sample's logits against timm's. The arguments are the command that starts the sample.

The photographs come with scikit-image: Chelsea the cat by Stefan van der Walt and a cup of coffee
by Rachel Michetti, both under CC0.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import skimage.data  # type: ignore[import-not-found]
import timm  # type: ignore[import-not-found]
import torch
from PIL import Image  # type: ignore[import-not-found]
from safetensors.torch import load_file  # type: ignore[import-not-found]

TOLERANCE = 1e-3


def sample_logits(image: Image.Image) -> torch.Tensor:
    with tempfile.TemporaryDirectory() as folder:
        picture, logits = Path(folder, "picture.png"), Path(folder, "logits.safetensors")
        image.save(picture)
        subprocess.run([*sys.argv[1:], picture, "--logits", logits], check=True)
        return load_file(logits)["logits"].clone()


def main() -> int:
    model = timm.create_model("hf_hub:timm/resnet50.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    passed = True
    for name in ("chelsea", "coffee"):
        photograph = Image.fromarray(getattr(skimage.data, name)())
        with torch.no_grad():
            expected = model(transform(photograph)[None])[0]
        # Java and Pillow scale with different filters, so Pillow scales for the exact comparison.
        difference = (sample_logits(transform.transforms[0](photograph)) - expected).abs().max()
        best, expected_best = int(sample_logits(photograph).argmax()), int(expected.argmax())
        print(
            f"{name}: the logits differ by at most {float(difference):.1e}; scaled by the sample, "
            f"it is class {best}, and in PyTorch {expected_best}",
            flush=True,
        )
        passed &= bool(difference <= TOLERANCE) and best == expected_best
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
