"""Owners who use the service through all faults, and try again whenever it is away."""

import hashlib
import random
import threading
import time
import uuid
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

from benchmarks.support.soak.workload import Recipe
from tests.support.service import Service, until

SECONDS_OF_PATIENCE = 600
POLLED = ("/v1/jobs", "/v1/datasets", "/v1/workers", "/v1/usage", "/metrics", "/readyz")
IN_BATCHES = ("table", "vector")
FATES = {"finish": 6, "cancel": 2, "delete": 1}
SCORES = "The same scores as an undisturbed job"
NO_500 = "No reply is a 500"
REPLIES = "Every other reply is right, or a 503"


@dataclass
class Ledger:
    """What all users have done, and what went wrong."""

    counts: Counter[str] = field(default_factory=Counter)
    findings: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    undisturbed: dict[str, dict[str, Any]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def count(self, what: str) -> None:
        with self._lock:
            self.counts[what] += 1


class Refused(Exception):
    pass


class User:
    def __init__(self, service: Service, ledger: Ledger, rng: random.Random) -> None:
        self.http, self.ledger, self.rng = service.http, ledger, rng

    def attempt(self, method: str, path: str, **options: Any) -> httpx.Response | None:
        """None if it should be tried again."""
        try:
            reply = self.http.request(method, path, **options)
        except httpx.TransportError:
            self.ledger.count("Requests without a reply")
            return None
        self.ledger.count("Replies")
        if reply.status_code == 503:
            self.ledger.count("Replies that were 503")
        elif reply.is_server_error:
            self.ledger.findings[NO_500].append(f"{method} {path}: {reply.status_code}")
        return None if reply.is_server_error else reply

    def send(self, method: str, path: str, *also_right: int, **options: Any) -> httpx.Response:
        """If a reply was lost, the next try may find its work done, which is `also_right`."""
        reply = until(lambda: self.attempt(method, path, **options), SECONDS_OF_PATIENCE, pause=0.3)
        if not reply.is_success and reply.status_code not in also_right:
            self.ledger.findings[REPLIES].append(f"{method} {path}: {reply.status_code} {reply.text}")
            raise Refused
        return reply

    def get(self, path: str) -> Any:
        return self.send("GET", path, params={"limit": 1000}).json()

    def wait(self, path: str, seconds: float = SECONDS_OF_PATIENCE) -> dict[str, Any] | None:
        """None if it has not ended by then."""
        ends_at = time.monotonic() + seconds
        while (found := self.get(path))["status"] in ("queued", "running") or found.get("stage"):
            if time.monotonic() > ends_at:
                return None
            time.sleep(0.3)
        return found

    def submit(self, recipe: Recipe) -> tuple[str, str]:
        """The paths of the job and of its data set."""
        form = {"files": {"file": recipe.file}, "data": {"kind": recipe.kind}}
        dataset = self.send("POST", "/v1/datasets", **form).json()["id"]
        self.ledger.count("Uploads")
        once = {"Idempotency-Key": uuid.uuid4().hex}
        job = self.send("POST", "/v1/jobs", json=recipe.request(dataset), headers=once).json()["id"]
        return f"/v1/jobs/{job}", f"/v1/datasets/{dataset}"

    def outcome(self, path: str, recipe: Recipe) -> dict[str, Any]:
        job = self.wait(path)
        if not job or job["status"] != "succeeded":
            return {"status": job and (job["status"], job["error"])}
        names = ("number", "generation", "status", "fitness", "parameters", "failure")
        candidates = self.get(f"{path}/candidates")["items"]
        return {
            "status": job["status"],
            "candidates": [[each[name] for name in names] for each in candidates],
            "scores": [job["result"][name] for name in ("validation", "test", "parameters")],
            "predictions": self.predict(path, recipe),
            "batch": self._predict_file(path, recipe) if recipe.kind in IN_BATCHES else None,
        }

    def predict(self, path: str, recipe: Recipe) -> Any:
        reply = self.send("POST", f"{path}/predict", json={"inputs": recipe.inputs})
        self.ledger.count("Predictions")
        return reply.json()["probabilities"]

    def _predict_file(self, path: str, recipe: Recipe) -> Any:
        batch = (
            f"/v1/batches/{self.send('POST', f'{path}/batches', files={'file': recipe.file}).json()['id']}"
        )
        if not (ended := self.wait(batch)) or ended["status"] != "succeeded":
            return ended
        self.ledger.count("Batch predictions")
        return hashlib.sha256(self.send("GET", f"{batch}/answers").content).hexdigest()

    def compare(self, path: str, recipe: Recipe) -> None:
        expected = self.ledger.undisturbed[recipe.name]
        for name, found in self.outcome(path, recipe).items():
            if found != expected[name]:
                self.ledger.findings[SCORES].append(
                    f"{path} ({recipe.name}): {name} {found}, not {expected[name]}"
                )

    def use(self, recipe: Recipe, fate: str) -> None:
        patience, tidies = self.rng.uniform(0, 12), self.rng.random() < 0.6
        job, dataset = self.submit(recipe)
        if fate == "finish" or self.wait(job, patience):
            self._finish(job, recipe)
        elif fate == "cancel":
            self._cancel(job, recipe)
        if fate == "delete" or tidies:
            self.send("DELETE", job, 404)
            self.send("DELETE", dataset, 404)
            self.ledger.count("Jobs deleted")

    def _finish(self, job: str, recipe: Recipe) -> None:
        self.compare(job, recipe)
        self.ledger.count(f"Jobs compared: {recipe.kind}")
        form = "savedmodel" if self.rng.random() < 0.2 else "keras"
        self.send("GET", f"{job}/model", params={"format": form})
        self.ledger.count(f"Downloads: {form}")

    def _cancel(self, path: str, recipe: Recipe) -> None:
        self.send("POST", f"{path}/cancel", 409)
        self.ledger.count("Jobs cancelled")
        if not (job := self.wait(path)) or (job["best"] and not job["model_id"]):
            self.ledger.findings[REPLIES].append(
                f"{path} was cancelled, and has no model: {job and job['error']}"
            )
        elif job["model_id"]:
            self.predict(path, recipe)

    def work(self, recipes: list[Recipe], stopping: threading.Event) -> None:
        """Its first job is left to finish, so that even a short run compares scores."""
        fate = "finish"
        while not stopping.is_set():
            with suppress(Refused):
                self.use(self.rng.choice(recipes), fate)
            fate = self.rng.choices(list(FATES), list(FATES.values()))[0]

    def browse(self, recipe: Recipe, model: str, stopping: threading.Event) -> None:
        """Lists, metrics, and predictions by a model that stays."""
        while not stopping.wait(0.25):
            with suppress(Refused):
                self.send("GET", self.rng.choice(POLLED)) if self.rng.random() < 0.7 else self._ask(
                    recipe, model
                )

    def _ask(self, recipe: Recipe, model: str) -> None:
        if self.predict(model, recipe) != self.ledger.undisturbed[recipe.name]["predictions"]:
            self.ledger.findings[SCORES].append(f"{model} ({recipe.name}): its predictions have changed")

    def delete_all(self) -> None:
        for kind in ("jobs", "datasets"):
            while items := self.get(f"/v1/{kind}")["items"]:
                for item in items:
                    self.send("DELETE", f"/v1/{kind}/{item['id']}")
