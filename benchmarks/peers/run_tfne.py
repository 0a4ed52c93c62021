"""TFNE's CoDeepNEAT, on the config that the task holds."""

import contextlib
import tempfile
from configparser import ConfigParser

import numpy as np
import tfne

# isort: split
import task


class TimeIsUp(Exception):
    pass


class Environment:
    def __init__(self, config):
        self.epochs, self.batch_size = (config.getint("EVALUATION", key) for key in ("epochs", "batch_size"))
        self.trials, self.best, self.best_score = 0, None, -np.inf

    def get_input_shape(self):
        return task.TRAIN[0].shape[1:]

    def get_output_shape(self):
        return (task.CLASSES or 1,)

    def eval_genome_fitness(self, genome):
        model, (x, y) = genome.get_model(), task.VALIDATION
        model.compile(genome.get_optimizer(), task.LOSS)
        deadline = [task.Deadline()] if "seconds" in task.TASK else []
        model.fit(*task.TRAIN, self.batch_size, self.epochs, verbose=0, callbacks=deadline)
        score = task.score(model(x).numpy(), y)
        self.trials += 1
        if score > self.best_score:
            self.best, self.best_score = model, score
        if task.time_is_up() or self.trials == task.TASK.get("candidates"):
            raise TimeIsUp
        return 100 * max(0.01, score)


config = ConfigParser()
config.read_string(task.TASK["config"])
environment = Environment(config)
with tempfile.TemporaryDirectory() as backups, contextlib.suppress(TimeIsUp):
    tfne.EvolutionEngine(tfne.algorithms.CoDeepNEAT(config), environment, backups).train()
task.report(lambda x: environment.best(x).numpy(), environment.trials)
