"""Several files and folders to predict, with what tells their answers apart."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from app.datasets.options import Options
from app.datasets.profile import Profile
from app.errors import Invalid
from app.kinds.input_files import inputs_from_file
from app.kinds.registry import kind_named
from app.kinds.table.inputs import cells_from_file
from neatwork.paths import as_file, visible_files


class FileInputs:
    """Read one file at a time, since a folder's images may not fit in memory together."""

    def __init__(
        self, paths: Sequence[Path], profile: Profile, options: Options, keep: Sequence[str] = ()
    ) -> None:
        self._paths, self._profile, self._options, self._keep = paths, profile, options, list(keep)
        self.origins: list[str] = []
        """Once all are read: the file of each answer, if there are several files."""
        self.names: dict[str, list[str]] = {}
        """And the columns that name the answers, with those to `keep`."""

    def __iter__(self) -> Iterator[Any]:
        kind, origins = kind_named(self._profile.kind), []
        for path in self._paths:
            for source in kind.files_to_predict(path, visible_files(path)) if path.is_dir() else [path]:
                with as_file(source) as file:
                    inputs = inputs_from_file(file, self._profile, self._options)
                names = kind.answer_names(self._profile, inputs)
                kept = cells_from_file(source, self._profile, self._keep, self._options) if self._keep else {}
                for name, cells in (names | kept).items():
                    self.names.setdefault(name, []).extend(cells)
                members = [f"{source}/{name}" for name in kind.members(source, self._options)]
                origins += members or [str(source)] * len(next(iter(names.values()), None) or inputs)
                yield from inputs
        if not origins:
            raise Invalid("It holds nothing to predict.", str(self._paths[0]))
        self.origins = origins if set(origins) != {str(self._paths[0])} else []
