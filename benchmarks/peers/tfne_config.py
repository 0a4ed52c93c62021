"""A TFNE config of 40 genomes a generation and 10 epochs in batches of 32. Neatwork reads it too."""

SPECIATION = {"type": "basic", "min_offspring": 1, "reprod_thres": 0.5}
BLUEPRINT_MUTATIONS = {"add_conn": 0.25, "add_node": 0.25, "node_spec": 0.125, "optimizer": 0.125}
BLUEPRINT_MUTATIONS |= {"rem_conn": 0.0625, "rem_node": 0.0625}


def between(low: float, high: float, step: float) -> dict:
    return {"min": low, "max": high, "step": step, "stddev": 2 * step}


def text(classes: int, *, images: bool = False, units: tuple[int, int] = (32, 256)) -> str:
    module = "Conv2DMaxPool2DDropout" if images else "DenseDropout"
    head = {"units": classes or 1, "activation": "softmax" if classes else "linear"}
    flatten = [{"class_name": "Flatten", "config": {}}] if images else []
    sections = {
        "EVALUATION": {"epochs": 10, "batch_size": 32, "preprocessing": None},
        "POPULATION": {"bp_pop_size": 10, "mod_pop_size": 20, "genomes_per_bp": 4},
        "GENOME": {
            "dtype": "float32",
            "available_modules": [module],
            "available_optimizers": ["Adam"],
            "output_layers": [*flatten, {"class_name": "Dense", "config": head}],
        },
        "MODULE_SPECIATION": {f"mod_spec_{k}": v for k, v in (SPECIATION | {"mod_elitism": 4}).items()},
        "MODULE_EVOLUTION": {"mod_max_mutation": 0.3, "mod_mutation_prob": 0.75, "mod_crossover_prob": 0.25},
        "BP_SPECIATION": {f"bp_spec_{k}": v for k, v in (SPECIATION | {"bp_elitism": 2}).items()},
        "BP_EVOLUTION": {"bp_max_mutation": 0.3, "bp_crossover_prob": 0.125}
        | {f"bp_mutation_{name}_prob": share for name, share in BLUEPRINT_MUTATIONS.items()},
        f"MODULE_{module.upper()}": _genes(images, units),
        "OPTIMIZER_ADAM": {
            "learning_rate": between(0.001, 0.005, 0.001),
            "beta_1": between(0.85, 0.95, 0.05),
            "beta_2": between(0.99, 0.999, 0.001),
            "epsilon": between(1e-8, 1e-7, 1e-8),
        },
    }
    return "\n".join(
        f"[{name}]\n" + "".join(f"{key} = {value!r}\n" for key, value in values.items())
        for name, values in sections.items()
    )


def _genes(images: bool, units: tuple[int, int]) -> dict:
    shared = {
        "merge_method": [{"class_name": "Concatenate", "config": {"axis": -1}}],
        "activation": ["relu", "elu", "tanh"],
        "kernel_init": ["glorot_uniform", "he_normal"],
        "bias_init": ["zeros"],
        "dropout_flag": 0.5,
        "dropout_rate": between(0.1, 0.4, 0.1),
    }
    if not images:
        return shared | {"units": between(*units, 16)}
    window = {"kernel_size": [2, 3], "strides": [1], "padding": ["valid", "same"], "max_pool_size": [2]}
    return shared | window | {"filters": between(16, 64, 16), "max_pool_flag": 0.5}
