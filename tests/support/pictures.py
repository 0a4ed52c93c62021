"""Image, zip and .npz files as bytes."""

import io
import zipfile

import numpy as np
from PIL import Image


def encoded(image, format="PNG", **options):
    content = io.BytesIO()
    image.save(content, format, **options)
    return content.getvalue()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def npz(**arrays):
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    return content.getvalue()


def class_folders(prefix="", count=6):
    return {
        f"{prefix}{colour}/{n}.png": encoded(Image.new("RGB", (8, 8), colour))
        for colour in ("blue", "red")
        for n in range(count)
    }
