"""The features that the publishers' own code gives. It replaces the .npz file of inputs with them."""

import sys

import numpy as np
import timm
import torch
from transformers import AutoModel, AutoTokenizer


def features(repository: str, revision: str, pixels: torch.Tensor, texts: list[str]) -> torch.Tensor:
    if repository.startswith("timm/"):
        return timm.create_model(f"hf-hub:{repository}@{revision}", pretrained=True, num_classes=0).eval()(
            pixels
        )
    model = AutoModel.from_pretrained(repository, revision=revision).eval()
    if model.main_input_name == "pixel_values":
        states = model(pixels).last_hidden_state
        return torch.cat([states[:, 0], states[:, 1:].mean(1)], 1)
    tokens = AutoTokenizer.from_pretrained(repository, revision=revision)(
        texts, padding=True, return_tensors="pt"
    )
    sums = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
    return torch.nn.functional.normalize(sums)


if __name__ == "__main__":
    given = dict(np.load(sys.argv[1]))
    inputs = torch.from_numpy(given.pop("pixels")).permute(0, 3, 1, 2), given.pop("texts").tolist()
    with torch.no_grad():
        np.savez(
            sys.argv[1], **{name: features(*own.tolist(), *inputs).numpy() for name, own in given.items()}
        )
