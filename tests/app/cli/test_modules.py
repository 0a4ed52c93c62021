import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from tests.support.tfne import EXAMPLES


def check(*arguments):
    return CliRunner().invoke(cli, ["modules", "check", *map(str, arguments)])


@pytest.mark.parametrize(
    "arguments",
    [
        [EXAMPLES / "bottleneck.json"],
        [EXAMPLES / "noisy_dense.py", "--input-shape", "5,7"],
        [f"{EXAMPLES / 'leaky_dense.py'}:LeakyDense", "--config", EXAMPLES / "leaky_dense.cfg"],
    ],
    ids=["json", "python", "tfne"],
)
def test_the_examples_pass(arguments):
    result = check(*arguments)
    assert (result.exit_code, result.output.count("  ok ")) == (0, 8), result.output


def test_a_failed_check_sets_the_exit_code():
    result = check("tests.support.plugins:Picky")
    assert result.exit_code == 1
    assert "13 is unlucky" in result.output


def test_a_tfne_class_without_its_config_is_told_to_bring_it():
    assert "--config" in check(EXAMPLES / "leaky_dense.py").output


def test_a_misspelt_type_gets_the_nearest_name():
    assert "Did you mean 'DenseDropout'" in str(check("Densedropout").exception)
