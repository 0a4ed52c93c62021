"""Photos and text, from the download of weights to a model that works without Neatwork."""

import base64
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

from tests.support import published
from tests.support.pictures import encoded, zipped
from tests.support.reviews import reviews
from tests.support.service import Service
from tests.support.tables import saved

DOCS = Path(__file__).parents[2] / "docs"
QUICK = {
    "budget": {"generations": 1},
    "population": {"blueprints": 3, "modules": 6, "genomes_per_blueprint": 1},
    "training": {"epochs": 2, "cross_validation": False},
}


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with published.hub(published.write(tmp_path_factory.mktemp("hub"))) as server:
        yield server


@pytest.fixture(scope="module")
def service(hub, tmp_path_factory):
    """Its hub lacks mobilenetv3_small."""
    environment = {"HF_ENDPOINT": hub.url, "NEATWORK_PRETRAINED": "dinov2_small,mobilenetv3_small,minilm"}
    with Service(
        tmp_path_factory.mktemp("home"), environment=environment | {"NO_PROXY": "127.0.0.1"}
    ) as service:
        yield service


def crops(count=40):
    """Of scikit-learn's two photos, in two shapes."""
    rng, photos = np.random.default_rng(0), load_sample_images().images
    corners = rng.integers(120, 220, (count, 2))
    return {
        f"{n % 2}/{n:02}.png": encoded(
            Image.fromarray(photos[n % 2][top : top + 90, left : left + 60 + n % 5 * 20])
        )
        for n, (top, left) in enumerate(corners)
    }


def predict(service, job, inputs):
    return service.call("POST", f"/v1/jobs/{job['id']}/predict", json={"inputs": inputs})


def by_the_manual(service, job, folder, *script):
    """Runs code that leaves `outputs`, without Neatwork, beside those of the model's files that it names."""
    code = "\n".join(["import sys; sys.modules.update(app=None, workers=None)", *script])
    for format, name in (("keras", "model.keras"), ("savedmodel", "model.zip"), ("onnx", "model.onnx")):
        if name in code:
            reply = service.http.get(f"/v1/jobs/{job['id']}/model", params={"format": format})
            (folder / name).write_bytes(reply.raise_for_status().content)
    code += "\nprint(json.dumps([each.tolist() for each in outputs]))"
    ran = subprocess.run([sys.executable, "-I", "-c", code], cwd=folder, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
    return json.loads(ran.stdout.splitlines()[-1])


def blocks(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_weights_come_once_with_progress_before_the_clock_starts(service, hub, tmp_path):
    request = QUICK | {"dataset": service.upload(saved(tmp_path / "a.zip", zipped(crops())))["id"]}
    request |= {"modules": {"Backbone": {"backbone": "dinov2_small", "side": 56}}}
    job = service.wait(service.submit(request), lambda job: job["progress"]["download"] or job["error"])
    assert (job["status"], job["stage"], job["progress"]["seconds"]) == ("queued", "download", 0)
    assert job["progress"]["download"] == "dinov2_small"
    hub.go.set()
    job, again = service.wait(job["id"]), service.run(request)
    assert job["result"]["composition"][0]["pretrained"] == "dinov2_small", job["error"]
    assert again["result"]["test"] == job["result"]["test"] > 0.8
    assert hub.sent.count("model.safetensors") == 1

    photo = saved(tmp_path / "photo.jpg", crops()["1/05.png"]).read_bytes()
    served = predict(service, job, [base64.b64encode(photo).decode()])["probabilities"]
    [plain] = by_the_manual(
        service, job, tmp_path, "import json", blocks("probes.md")[0], "outputs = [probabilities]"
    )
    np.testing.assert_allclose(plain, served, atol=1e-5)


def test_without_its_weights_a_job_trains_from_scratch_and_says_so(service, tmp_path):
    request = QUICK | {"dataset": service.upload(saved(tmp_path / "a.zip", zipped(crops())))["id"]}
    job = service.run(request | {"pretrained": "mobilenetv3_small"})
    assert (job["status"], list(job["config"]["modules"])) == ("succeeded", ["ConvBlock"])
    assert "did not serve timm/mobilenetv3" in job["notes"][-1] and "from scratch" in job["notes"][-1]
    job = service.run(request | {"modules": {"Backbone": {"backbone": "mobilenetv3_small"}}})
    assert job["status"] == "failed" and "The job needs mobilenetv3_small" in job["error"]


def test_the_manuals_code_for_text_gives_the_services_answers_in_every_format(service, hub, tmp_path):
    hub.go.set()
    header, *rows = reviews(300)
    dataset = service.upload(saved(tmp_path / "churn.csv", [[*header[:3], "Churn"], *rows]))["id"]
    domains = {"encoder": "minilm", "words": 1, "characters": 1, "columns": 0.25}
    job = service.run(QUICK | {"dataset": dataset, "modules": {"Text": domains}})
    assert job["result"]["test"] > 0.9, job["error"]
    table, _, saved_model, _ = blocks("models.md")
    reading, predicting = table.split("\nprobabilities = ")
    _, tokens, onnx = blocks("probes.md")
    script = [reading, tokens, f"probabilities = {predicting}", saved_model, onnx]
    served = predict(service, job, [dict(zip(header, row, strict=True)) for row in rows])
    for each in by_the_manual(
        service, job, tmp_path, *script, "outputs = probabilities, from_savedmodel, from_onnx"
    ):
        np.testing.assert_allclose(each, served["probabilities"], atol=1e-4)
    assert not served["warnings"]


@pytest.fixture(scope="module")
def online(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("online"), 1, {"NEATWORK_PRETRAINED": "all"}) as service:
        yield service


@published.needs_real_weights
def test_a_real_backbone_tells_two_photos_apart_even_in_grey(online, tmp_path):
    dataset = online.upload(saved(tmp_path / "a.zip", zipped(crops())))["id"]
    modules = {"Backbone": {"backbone": "dinov2_small", "side": 70}}
    job = online.run(QUICK | {"dataset": dataset, "modules": modules})
    grey = [
        encoded(Image.fromarray(each[150:250, 150:350]).convert("L")) for each in load_sample_images().images
    ]
    assert job["result"]["test"] == 1, job["error"]
    assert predict(online, job, [base64.b64encode(each).decode() for each in grey])["predictions"] == [
        "0",
        "1",
    ]


@published.needs_real_weights
def test_a_real_encoder_knows_words_that_the_upload_lacks(online, tmp_path):
    kinds = {"animal": "dog cat horse sheep rabbit", "vehicle": "car bus train truck tram"}
    forms = ["I saw a {} today", "Look at that {}", "The {} is over there", "Where did the {} go"]
    rows = [
        [form.format(word), kind] for kind, words in kinds.items() for word in words.split() for form in forms
    ]
    dataset = online.upload(saved(tmp_path / "a.csv", [["text", "kind"], *rows]))["id"]
    job = online.run(QUICK | {"dataset": dataset, "modules": {"Text": {"encoder": "minilm"}}})
    new = ["A goat", "A taxi", "Two puppies", "The motorbike"]
    assert predict(online, job, [{"text": each} for each in new])["predictions"] == list(kinds) * 2
