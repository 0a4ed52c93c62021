from app.targets.metrics import *  # noqa
