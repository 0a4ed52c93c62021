import json
import random

from app.kinds.input_files import inputs_from_file
from tests.support.reviews import reviews
from tests.support.tables import parse_inputs, read_table, saved, table


def test_free_text_is_kept_as_written_and_stays_out_of_the_profile(tmp_path):
    rows, further = reviews(80), reviews(10, seed=1)
    data, report = read_table(tmp_path, rows, test=further)
    written = [row[1] for row in (*rows[1:], *further[1:])]
    assert [(each.type, each.used) for each in report.columns][1] == ("text", True)
    assert json.loads(data.arrays["texts_1"].tobytes()) == written
    assert "room" not in data.profile.model_dump_json()
    inputs = inputs_from_file(saved(tmp_path / "new.csv", further), data.profile)
    assert parse_inputs(data.profile, inputs)["review text"].tolist() == written[-10:]


def test_text_without_spaces_is_text_too(tmp_path):
    rng = random.Random(0)
    data, _ = read_table(tmp_path, table(note=lambda _: "".join(rng.choices("房间很干净服务态度差", k=12))))
    assert data.profile.columns[1].type == "text"


def test_any_column_can_be_declared_text(tmp_path):
    data, _ = read_table(tmp_path, table(part=lambda n: f"X{n:04}"), column_types={"part": "text"})
    assert data.profile.columns[1].type == "text"
    assert parse_inputs(data.profile, [{"x": 1, "part": 7}, {"x": 1, "part": None}])["part"].tolist() == [
        "7",
        "",
    ]


def test_a_file_sorted_by_class_gives_nothing_away_and_repeated_texts_stay_together(tmp_path):
    header, *rows = ([row[1], row[3]] for row in reviews(200))
    data, _ = read_table(tmp_path, [header, *sorted(rows + rows[:6], key=lambda row: row[1])])
    assert not data.profile.giveaways and data.profile.split.method == "copies"


def test_a_paragraph_full_of_commas_is_no_swallowed_row(tmp_path):
    rows = [[row[1], row[3]] for row in reviews(60)] + [
        ["Fine.\nWarm, dry, calm, neat, cheap, near", "liked"]
    ]
    assert read_table(tmp_path, rows)[0].profile.rows == 61
