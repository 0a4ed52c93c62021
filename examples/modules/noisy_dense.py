from app.modules.base import ModuleType
from app.modules.declaration import Gene
from app.modules.values import ACTIVATION, WIDTH, number


class NoisyDense(ModuleType):
    """Gaussian noise, then a dense layer."""

    pointwise = True
    genes = {
        "noise": Gene(number(0, 1), {"min": 0, "max": 0.3, "step": 0.05}),
        "units": Gene(WIDTH, {"min": 16, "max": 128, "step": 16}),
        "activation": Gene(ACTIVATION, ["relu", "tanh"]),
    }

    def layers(self, params):
        from keras import layers

        return [layers.GaussianNoise(params["noise"]), layers.Dense(params["units"], params["activation"])]
