"""A job's models and their scores, in words."""

from collections.abc import Sequence

from app.cli.shared.terminal import say, say_table
from neatwork.replies import Json
from neatwork.words import count, local_time, plain, score

LEADING_COLUMNS = 5


def show_result(result: Json) -> None:
    metric, interval = result["metric"], result["test_interval"]
    entity = result["test_new_groups"] is not None and plain(result["split"]["entity"])
    if result["composition"]:
        say(f"The model's validation {metric}: {score(result['validation'])}")
    say(
        f"Test {metric}: {score(result['test'])}"
        + (f" (95% interval {score(interval[0])} to {score(interval[1])})" if interval else "")
        + f" on {count(result['test_rows'], 'row')}"
        + (f" with known values of {entity}" if entity else "")
        + f"; a constant guess scores {score(result['baseline'])}",
        "bold",
    )
    if (linear := (result["baselines"] or {}).get("linear")) is not None:
        say(f"A plain linear model scores {score(linear)}")
    if result["interval_coverage"] is not None:
        say(f"The 90% intervals hold {result['interval_coverage']:.1%} of the test rows")
    if leading := [each for each in result["importance"] or [] if each["importance"] > 0][:LEADING_COLUMNS]:
        columns = (f"{plain(each['column'])} ({score(each['importance'])})" for each in leading)
        say(f"Leading columns, by importance: {', '.join(columns)}")
    if entity:
        say(f"Test {metric} on new values of {entity}: {score(result['test_new_groups'])}", "bold")
    say(f"Model: {_makeup(result)}; {count(result['parameters'], 'parameter')}")
    if targets := result["targets"]:
        rows = (
            [each["target"], each["metric"], score(each["test"]), score(each["baseline"])] for each in targets
        )
        say_table(["Target", "Metric", "Test score", "Constant guess"], rows)
    if result["threshold"] is not None:
        matrix = result["confusion_matrix"]
        label = plain(matrix["labels"][1]) if matrix else "the second label"
        say(f"It predicts {label} where the probability of that is above {score(result['threshold'])}")


def _makeup(result: Json) -> str:
    from app.modules.probes import PROBES

    parts = result["composition"] or [
        {"type": "network", "weight": 1, "members": result["members"], "trees": 0}
    ]
    families = dict.fromkeys(part["type"] for part in parts)

    def described(family: str) -> str:
        own = [part for part in parts if part["type"] == family]
        weight, members, trees = (sum(part[name] for part in own) for name in ("weight", "members", "trees"))
        share = f"{weight:.0%} from " * (len(families) > 1)
        if family in PROBES:
            frozen = " and ".join(sorted({part["pretrained"] for part in own} - {None}))
            return f"{share}{count(members, f'{family} probe')}" + f" (on {plain(frozen)})" * bool(frozen)
        return share + count(members, plain(family).lower()) + f" ({count(trees, 'tree')})" * bool(trees)

    return ", ".join(map(described, families))


def list_models(models: Sequence[Json]) -> None:
    def row(model: Json) -> tuple[str, ...]:
        result = model["result"]
        return (
            model["id"],
            "yes" if model["current"] else "",
            score(result["validation"]),
            f"{result['metric']} {score(result['test'])}",
            f"{result['parameters']:,}",
            local_time(model["created_at"]),
        )

    say_table(["Id", "Current", "Validation", "Test score", "Parameters", "Created"], map(row, models))
