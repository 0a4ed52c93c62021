import time
from dataclasses import replace

import numpy as np
import pytest

from workers.networks.trainer import Course, Diverged, Run

COURSE = Course(rows=np.arange(100), epochs=50, batch_size=32, learning_rate=0.1, schedule="cosine", seed=0)


class Recorder:
    """Stands in for a program, on a clock of its own."""

    def __init__(self, monkeypatch, step_seconds, loss=1.0):
        self.now, self.step_seconds, self.loss, self.rates, self.batches = 0.0, step_seconds, loss, [], []
        monkeypatch.setattr(time, "monotonic", lambda: self.now)

    def train(self, batches, rates, first_step):
        assert first_step == len(self.rates)
        self.now += self.step_seconds * len(batches)
        self.rates += rates.tolist()
        self.batches += batches.tolist()
        return np.full(len(batches), self.loss)

    def follow(self, course):
        run = Run(self, course)
        for goal in (0.25, 0.5, 1):
            run.train_until(goal, lambda: None)
        return run


def test_the_machines_speed_does_not_change_an_untimed_training(monkeypatch):
    recorded = []
    for step_seconds in (0.001, 0.1):
        (recorder := Recorder(monkeypatch, step_seconds)).follow(COURSE)
        recorded.append((recorder.rates, recorder.batches))
    assert recorded[0] == recorded[1]
    assert len(recorder.rates) == 200
    assert {row for batch in recorder.batches[:4] for row in batch} == set(range(100))


def test_a_timed_training_ends_its_schedule_on_time(monkeypatch):
    (recorder := Recorder(monkeypatch, 0.02)).follow(replace(COURSE, ends_at=2))
    assert recorder.now == pytest.approx(2, abs=0.05)
    assert max(recorder.rates) > 0.099 > 0.001 > recorder.rates[-1]


def test_a_recorded_pace_gives_the_same_steps_on_another_machine(monkeypatch):
    run = (original := Recorder(monkeypatch, 0.02)).follow(replace(COURSE, ends_at=2))
    (replay := Recorder(monkeypatch, 0.5)).follow(replace(COURSE, pace=run.pace))
    assert (replay.rates, replay.batches) == (original.rates, original.batches)


def test_a_loss_that_is_not_finite_ends_the_training(monkeypatch):
    with pytest.raises(Diverged, match="epoch"):
        Recorder(monkeypatch, 0.01, np.nan).follow(COURSE)
