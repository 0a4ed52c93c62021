import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from app.api.job_view import Job
from app.api.result_view import Result
from app.cli.shared import predictions, views
from app.cli.shared.configs import job_request
from app.cli.shared.options import Budget, Search
from app.cli.shared.terminal import say
from neatwork.answers import Answers
from tests.support.commands import write_json


def test_options_win_over_the_config_file(tmp_path):
    config = write_json(tmp_path / "job.json", {"seed": 1, "budget": {"seconds": 9, "generations": 2}})
    request = job_request(Search(config=config, seed=0), Budget(seconds=5))
    assert request == {"seed": 0, "budget": {"seconds": 5, "generations": 2}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "job.txt").write_text('{\r\n"name": "Prévision des ventes"}\r\n', encoding)
    assert job_request(Search(config=tmp_path / "job.txt"), Budget())["name"] == "Prévision des ventes"


def test_tfne_files_go_in_their_own_fields(tmp_path):
    (tmp_path / "a.cfg").write_text("[POPULATION]\nbp_pop_size = 3\n")
    (tmp_path / "state.json").write_text('{"best_fitness": NaN}')
    search = Search(
        config=tmp_path / "a.cfg", state=tmp_path / "state.json", genotype=tmp_path / "state.json"
    )
    request = job_request(search, Budget())
    assert request["tfne_config"] == "[POPULATION]\nbp_pop_size = 3\n"
    assert request["tfne_state"] == request["tfne_genotype"] == {"best_fitness": None}


def test_names_cannot_steer_the_terminal(capsys):
    say("[bold]a[/bold] :smile: \x1b[2J\u202e")
    assert capsys.readouterr().out == "[bold]a[/bold] :smile: \\x1b[2J\\u202e\n"


def test_labels_are_not_formulas_in_a_spreadsheet():
    labels = ["=1+1", "-1", 'a,"b"', "<=50K"]
    found = predictions.Predictions(Answers(labels, labels, [[0.25] * 4] * 4))
    rows = list(csv.DictReader(io.StringIO(predictions.csv_content(found).decode())))
    assert [row["prediction"] for row in rows] == ["'=1+1", "-1", 'a,"b"', "<=50K"]


def test_a_model_beats_guessing_in_its_metrics_direction():
    assert views.beats_guessing({"metric": "mae", "test": 1, "baseline": 2})
    assert not views.beats_guessing({"metric": "r2", "test": -1, "baseline": 0})
    assert not views.beats_guessing({"metric": "accuracy", "test": 0.9, "baseline": 0.9})


def test_a_model_beats_guessing_only_if_its_whole_interval_does():
    result = {"metric": "accuracy", "test": 0.6, "baseline": 0.5}
    assert views.beats_guessing(result | {"test_interval": [0.51, 0.7]})
    assert not views.beats_guessing(result | {"test_interval": [0.45, 0.7]})
    assert not views.beats_guessing({"metric": "mae", "test": 1, "test_interval": [0.5, 2.1], "baseline": 2})


FORESTS = {
    "candidate": "c",
    "type": "Forest",
    "weight": 0.4,
    "members": 5,
    "parameters": 9,
    "trees": 700,
    "trials": [],
}


def summary(capsys, **result):
    old = {"metric": "accuracy", "validation": 0.9, "test": 0.8, "baseline": 0.5, "test_rows": 40}
    old |= {"test_metrics": {}, "candidate": "c", "members": 1, "parameters": 5}
    job = dict.fromkeys(Job.model_fields) | {"name": "n", "dataset": "d", "status": "succeeded", "notes": []}
    job["progress"] = {"evaluated": 1, "failed": 0, "generation": 1, "seconds": 1}
    views.show_job(job | {"result": Result(**old | result).model_dump()})
    return capsys.readouterr().out


def test_the_summary_says_what_the_score_holds_for(capsys):
    assert "Test accuracy: 0.8000 on 40 rows; a constant guess scores 0.5000" in summary(capsys)
    said = summary(
        capsys,
        validation=0.85,
        composition=[FORESTS, FORESTS, FORESTS | {"type": "network", "weight": 0.2, "trees": 0}],
        test_interval=(0.7, 0.9),
        test_new_groups=0.6,
        split={"method": "random", "reason": "At random; see `group`.", "entity": "sto\nre"},
        threshold=0.12,
        confusion_matrix={"labels": ["fine", "fraud"], "counts": []},
    )
    assert "validation accuracy: 0.8500" in said
    assert "Model: 80% from 10 forests (1,400 trees), 20% from 5 networks; 5 parameters" in said
    assert r"0.8000 (95% interval 0.7000 to 0.9000) on 40 rows with known values of sto\nre;" in said
    assert r"on new values of sto\nre: 0.6000" in said
    assert "predicts fraud where the probability of that is above 0.1200" in said
    assert "Split: At random; see --group." in said
    assert "guessing" not in said


@pytest.mark.parametrize(("test", "verdict"), [(0.5, "is no better"), (0.6, "may be no better")])
def test_guessing_is_not_blamed_on_a_short_search(capsys, test, verdict):
    said = summary(capsys, test=test, test_interval=(0.4, 0.7))
    assert f"This {verdict} than guessing" in said
    assert "resume" not in said and "longer" not in said


def test_warnings_are_summed_over_batches(capsys):
    def warning(kind, count, *examples):
        return {"column": "a\nb", "kind": kind, "count": count, "examples": list(examples), "message": "Odd."}

    found = predictions.Predictions(Answers([]))
    found.answers.add({"predictions": [1] * 5, "warnings": [warning("unseen", 2, "M")]})
    found.answers.add(
        {
            "predictions": [1] * 5,
            "warnings": [warning("out_of_range", 1, 9.0), warning("unseen", 3, "F", "M")],
        }
    )
    predictions.write(found, None, as_json=True)
    predictions.warn(found.answers.warnings, len(found.answers.predictions))
    out, err = capsys.readouterr()
    assert json.loads(out)["warnings"] == [warning("unseen", 5, "M", "F"), warning("out_of_range", 1, 9)]
    assert err.splitlines() == [
        r"Warning: a\nb, in 5 of 10 inputs, such as 'M', 'F': Odd.",
        r"Warning: a\nb, in 1 of 10 inputs, such as 9: Odd.",
    ]


def test_help_loads_no_heavy_library():
    code = "import sys, app.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[3], text=True)
    assert not {"tensorflow", "numpy", "pandas", "sqlalchemy", "fastapi", "celery"} & set(loaded.split())
