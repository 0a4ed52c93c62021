"""Data sets and jobs in words."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.filesize import decimal

from app.cli.shared.options import with_option_names
from app.cli.shared.results import show_result
from app.cli.shared.terminal import out, say, say_table
from neatwork.replies import Json
from neatwork.words import count, local_time, plain, score

MOST_CLASSES = 12
BRIEF_COLUMNS = 25
STOP_REASONS = {
    "seconds": "its time was used",
    "generations": "it reached its number of generations",
    "candidates": "it reached its number of candidates",
    "target_fitness": "it reached the target fitness",
}


def _first(phrases: Sequence[str], most: int) -> str:
    rest = len(phrases) - most
    return plain(", ".join(phrases[:most]) + (f" and {rest:,} more" if rest > 0 else ""))


def show_usage(usage: Json) -> None:
    cap = "There is no cap." if usage["limit"] is None else f"Your cap is {decimal(usage['limit'])}."
    say(f"You store {decimal(usage['bytes'])}. {cap}")
    kinds = {"datasets": "Data set", "jobs": "Job"}
    sizes = [(size, own, kind) for part, kind in kinds.items() for own, size in usage[part].items()]
    if sizes:
        rows = ([own, kind, decimal(size)] for size, own, kind in sorted(sizes, reverse=True))
        say_table(["Id", "What", "Size"], rows)


def list_datasets(datasets: Sequence[Json]) -> None:
    rows = [
        (d["id"], d["name"], d["kind"], d["task"], f"{d['rows']:,}", local_time(d["created_at"]))
        for d in datasets
    ]
    say_table(["Id", "Name", "Kind", "Task", "Rows", "Uploaded"], rows)


def show_dataset(dataset: Json, console: Console = out, *, brief: bool = False) -> None:
    shape = "" if dataset["columns"] and not dataset["graphs"] else f" of shape {tuple(dataset['shape'])}"
    rows = count(dataset["rows"], "row") + shape
    rows += f", {dataset['test_rows']:,} of them for testing" if dataset["test_rows"] else ""
    rows += f"; {dataset['dropped_rows']:,} more had no target" if dataset["dropped_rows"] else ""
    names = [each["target"] for each in dataset["targets"] or [dataset] if each["target"]]
    target = f" of {_first(names, MOST_CLASSES)}" if names else ""
    classes = [f"{label} ({number:,})" for label, number in dataset["class_counts"].items()]
    say(f"Data set {dataset['id']}: {plain(dataset['name'])}", "bold", console)
    say(f"{dataset['kind'].capitalize()} data, {rows}", console=console)
    task = dataset["task"].capitalize() + target + (f": {_first(classes, MOST_CLASSES)}" if classes else "")
    say(task, console=console)
    if brief and len(dataset["columns"]) > BRIEF_COLUMNS:
        _summarise_columns(dataset["columns"], console)
    elif dataset["columns"]:
        cells = [(c["name"], c["type"], c["missing"], c["distinct"], _use(c)) for c in dataset["columns"]]
        say_table(["Column", "Type", "Missing", "Distinct", "Use"], cells, console)
    show_split(dataset["split"], console)
    show_notes(dataset, console)


def show_split(split: Json | None, console: Console = out) -> None:
    if split:
        say(f"Split: {plain(with_option_names(split['reason']))}", console=console)


def _use(column: Json) -> str:
    if column["used"]:
        return "input"
    return column["reason"] if column["reason"] in ("target", "weight") else f"left out ({column['reason']})"


def _summarise_columns(columns: Sequence[Json], console: Console) -> None:
    groups: dict[str, list[str]] = {}
    for column in columns:
        if column["reason"] != "target":
            use = f"{column['type']} inputs" if column["used"] else _use(column)
            groups.setdefault(use, []).append(column["name"])
    for use, names in groups.items():
        say(f"{use.capitalize()}: {_first(names, 5)}", console=console)


def show_notes(owner: Json, console: Console = out) -> None:
    for note in owner["notes"]:
        say(f"Note: {plain(with_option_names(note))}", "yellow", console)


def list_jobs(jobs: Sequence[Json]) -> None:
    rows = [
        (job["id"], job["name"], job["status"], _headline_score(job), local_time(job["created_at"]))
        for job in jobs
    ]
    say_table(["Id", "Name", "Status", "Test score", "Created"], rows)


def _headline_score(job: Json) -> str:
    if is_external(job) and job["best"]:
        return f"fitness {score(job['best']['fitness'])}"
    return f"{job['result']['metric']} {score(job['result']['test'])}" if job["result"] else "-"


def is_external(job: Json) -> bool:
    """Its callers score the networks, so it has no data and no trained model."""
    return job["dataset"] is None


def watch_command(job: Json) -> str:
    return f"neatwork watch {job['id']}" + " --out ." * (not is_external(job))


def beats_guessing(result: Json) -> bool:
    """By the worse end of the test score's interval. Results of release 0.1 have none."""
    from app.targets.metrics import direction

    ends = [result["test"], *(result.get("test_interval") or ())]
    return all((end - result["baseline"]) * direction(result["metric"]) > 0 for end in ends)


def _doubt(result: Json) -> str:
    advice = "Check that the target is the right one, and that the inputs say something about it."
    if beats_guessing(result | {"test_interval": None}):
        return (
            "This may be no better than guessing: the constant guess's score is within the interval. "
            f"{advice} More rows would narrow the interval."
        )
    return f"This is no better than guessing. {advice}"


def show_job(job: Json) -> None:
    progress = job["progress"]
    reason = STOP_REASONS.get(job["stop_reason"]) if job["status"] == "succeeded" else None
    say(
        f"Job {job['id']} ({plain(job['name'])}): {job['status']}" + (f"; {reason}" if reason else ""), "bold"
    )
    failed = f" ({progress['failed']:,} failed)" if progress["failed"] else ""
    say(
        f"{count(progress['evaluated'], 'candidate')}{failed} in "
        f"{count(progress['generation'], 'generation')} and {progress['seconds']:,.0f} s"
    )
    if job["best"]:
        measure = "fitness" if is_external(job) else f"validation {job['config']['metric']}"
        say(f"Best {measure}: {score(job['best']['fitness'])}")
    if result := job["result"]:
        show_result(result)
        show_split(result["split"])
        if not beats_guessing(result):
            say(_doubt(result), "yellow")
    show_notes(job)
    if job["waiting"]:
        say(job["waiting"], "yellow")
    if job["error"]:
        say(f"Error: {job['error']}", "red")


def show_saved(job: Json, path: Path, format: str, model: str | None = None) -> None:
    loading = {
        "keras": f"neatwork.load({str(path)!r}).predict(frame), or keras.saving.load_model",
        "onnx": f"onnxruntime.InferenceSession({str(path)!r})",
        "savedmodel": "unzip it, then tf.saved_model.load(folder)",
    }
    say(f"Saved {plain(path)}", "bold green")
    say(f"  In Python:  {loading[format]}")
    chosen = f" --model {model}" if model else ""
    say(f"  From here:  neatwork predict {job['id']} FILE{chosen}")
    say(f"  Explained:  neatwork explain {job['id']}{chosen}")
