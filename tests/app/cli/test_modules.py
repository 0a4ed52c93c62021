import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.modules import plugins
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


@pytest.fixture
def install(monkeypatch):
    def install(*sources):
        loaded = {
            each.name: each for source in sources for each in plugins.types_in(plugins.resolve(str(source)))
        }
        monkeypatch.setattr(plugins, "discover", lambda: loaded)

    return install


def plug_in(path, **names):
    path.parent.mkdir(exist_ok=True)
    classes = [f"class {each}(DenseBlock):\n    name = {name!r}\n" for each, name in names.items()]
    path.write_text("\n".join(["from app.modules.dense_block import DenseBlock", *classes]))
    return path


@pytest.mark.parametrize(
    "names", [{"Mine": "DenseDropout"}, {"Mine": "Installed"}, {"First": "Twin", "Second": "Twin"}]
)
def test_a_name_that_is_taken_fails(tmp_path, install, names):
    install(plug_in(tmp_path / "installed/types.py", Mine="Installed"))
    result = check(plug_in(tmp_path / "new/types.py", **names))
    assert (result.exit_code, result.output.count("failed"), result.output.count("is taken")) == (1, 1, 1)


def test_an_installed_type_does_not_take_its_own_name(tmp_path, install):
    install(path := plug_in(tmp_path / "types.py", Mine="Installed"))
    assert [check(source).exit_code for source in (path, "Installed")] == [0, 0]


def test_a_definition_cannot_take_a_plug_ins_name(tmp_path, install):
    install(plug_in(tmp_path / "types.py", Mine="Bottleneck"))
    assert "is an installed module type" in str(check(EXAMPLES / "bottleneck.json").exception)


def test_a_misspelt_type_gets_the_nearest_name():
    assert "Did you mean 'DenseDropout'" in str(check("Densedropout").exception)
