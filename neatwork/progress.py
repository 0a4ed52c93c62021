"""Showing progress: in a terminal, a log or a notebook, or not at all. The client prints nothing else."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.text import Text

from neatwork.words import plain

SECONDS_BETWEEN_LINES = 5
SECONDS_BETWEEN_FRAMES = 0.25


@dataclass(frozen=True)
class Step:
    """Where some work stands."""

    activity: str
    fraction: float | None = None
    detail: str = ""

    def __str__(self) -> str:
        share = "" if self.fraction is None else f" {self.fraction:.0%}"
        return plain(self.activity + share + f": {self.detail}" * bool(self.detail))


Bar = Callable[[Step], None]


class Display:
    """Shows nothing."""

    def warn(self, text: str) -> None:
        """Why work is held up."""

    @contextmanager
    def bar(self, *, logged: bool = False) -> Iterator[Bar]:
        """It is gone once the work is done. Only one that is `logged` leaves lines in a log."""
        yield lambda step: None


class Log(Display):
    """Lines on standard error: no repeats, and fewer as the work gets longer."""

    def __init__(self, console: Console) -> None:
        self._console = console

    def warn(self, text: str) -> None:
        self._console.print(Text(plain(text), "yellow"), soft_wrap=True)

    @contextmanager
    def bar(self, *, logged: bool = False) -> Iterator[Bar]:
        last, due, start = "", 0.0, time.monotonic()

        def show(step: Step) -> None:
            nonlocal last, due
            if logged and str(step) != last and (now := time.monotonic()) >= due:
                last, due = str(step), now + max(SECONDS_BETWEEN_LINES, (now - start) / 20)
                self._console.print(Text(last), soft_wrap=True)

        yield show


class Terminal(Log):
    @contextmanager
    def bar(self, *, logged: bool = False) -> Iterator[Bar]:
        with Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(12),
            TaskProgressColumn(),
            TextColumn("{task.fields[detail]}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=1 / SECONDS_BETWEEN_FRAMES,
            redirect_stdout=sys.stdout.isatty(),  # What the caller prints into a file must get there.
        ) as progress:
            task = progress.add_task("", total=None, visible=False, detail="")
            yield lambda step: progress.update(
                task,
                description=plain(step.activity),
                total=None if step.fraction is None else 1,
                completed=step.fraction,
                detail=plain(step.detail),
                visible=True,
            )


class Notebook(Display):
    """Plain HTML that is replaced in place, which every front end shows without widgets."""

    def warn(self, text: str) -> None:
        print(plain(text), file=sys.stderr)

    @contextmanager
    def bar(self, *, logged: bool = False) -> Iterator[Bar]:
        handle, due = resolve_name("IPython.display:DisplayHandle")(), 0.0

        def show(step: Step) -> None:
            nonlocal due
            if (now := time.monotonic()) >= due:
                value = "" if step.fraction is None else f' value="{step.fraction:.3f}"'
                markup = f"<progress{value}></progress> {html.escape(str(step))}"
                (handle.update if due else handle.display)(
                    {"text/html": markup, "text/plain": str(step)}, raw=True
                )
                due = now + SECONDS_BETWEEN_FRAMES

        try:
            yield show
        finally:
            if due:
                handle.update({"text/html": "", "text/plain": ""}, raw=True)


def display_for(progress: bool | None) -> Display:
    """None asks for progress only where someone is watching."""
    console = Console(stderr=True)
    if progress is False:
        return Display()
    if console.is_jupyter:
        return Notebook()
    return Terminal(console) if console.is_terminal else Log(console) if progress else Display()
