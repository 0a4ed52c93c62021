"""Neatwork as users install it. Its dependencies are borrowed from the environment that runs the tests."""

import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.commands import TINY_SEARCH, finish, start, write_customers, write_json
from tests.support.service import KEY, clean_environment

ROOT = Path(__file__).parents[2]
PACKAGES = ("app", "workers", "migrations")
ENVIRONMENT = {
    name: value
    for name, value in clean_environment().items()
    if name != "PYTHONPATH" and not name.startswith("GIT_")
}


def call(*command):
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that changes not yet committed are tested too."""
    path = tmp_path_factory.mktemp("repository") / "neatwork.git"
    call("git", "init", "--bare", path)
    git = ["git", f"--git-dir={path}", f"--work-tree={ROOT}", "-C", ROOT]
    call(*git, "add", "--all")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    call(*git, *author, "commit", "--no-gpg-sign", "--no-verify", "-m", "Snapshot")
    return path


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source distribution, as a release is."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-P", "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def install(requirement, folder):
    """A path in a .pth file brings its packages but not its own .pth files, so not the checkout."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-cache-dir"]
    call(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", *options, requirement)
    where = call(folder / "bin/python", "-P", "-c", "import app; print(app.__file__)")
    assert Path(where.strip()).resolve().is_relative_to(site.resolve())
    return folder / "bin/neatwork"


@pytest.fixture
def project(tmp_path):
    """A user's folder, with packages that are named like ours."""
    for package in PACKAGES:
        (folder := tmp_path / "project" / package).mkdir(parents=True)
        (folder / "__init__.py").write_text("raise SystemExit('The wrong package was imported.')")
    return tmp_path / "project"


def test_the_wheel_holds_every_file_of_the_product(wheel, repository):
    tracked = call(
        "git", f"--git-dir={repository}", "ls-tree", "-r", "--name-only", "HEAD", "neatwork", *PACKAGES
    )
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == set(tracked.splitlines())
    assert any(name.startswith("migrations/versions/") for name in packed)
    assert any(name.startswith("app/dashboard/") and name.endswith(".html") for name in packed)


def test_installed_from_the_wheel_it_trains_a_model(wheel, project, tmp_path):
    neatwork = install(wheel, tmp_path / "venv")
    write_customers(project / "churn.csv")
    write_json(project / "tiny.json", TINY_SEARCH | {"budget": {"generations": 1}})
    arguments = ["run", "churn.csv", "--target", "Churn", "--config", "tiny.json", "--workers", 1, "--json"]
    job = finish(start(project, *arguments, command=[neatwork], environment=ENVIRONMENT)).json()
    assert job["result"]["test"] > 0.9
    assert zipfile.is_zipfile(project / "model.keras")


def needed(requirements, extra=""):
    """Their distributions, and those that these need in turn."""
    for each in map(Requirement, requirements):
        if not each.marker or each.marker.evaluate({"extra": extra}):
            yield (found := distribution(each.name))
            for own in ("", *each.extras):
                yield from needed(found.requires or [], own)


def test_the_client_alone_needs_no_tensorflow_and_uses_a_running_service(embedded, tmp_path):
    whole, client = (
        tomllib.loads((ROOT / at / "pyproject.toml").read_text())["project"] for at in (".", "neatwork")
    )
    assert client["version"] == whole["version"] and set(client["dependencies"]) < set(whole["dependencies"])
    venv.create(folder := tmp_path / "venv", symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for name in {file.parts[0] for each in needed(client["dependencies"]) for file in each.files} - {".."}:
        (site / name).symlink_to(Path(sysconfig.get_path("purelib"), name))
    call(
        sys.executable,
        "-P",
        "-m",
        "build",
        "--no-isolation",
        "--wheel",
        "--outdir",
        tmp_path,
        ROOT / "neatwork",
    )
    zipfile.ZipFile(next(tmp_path.glob("neatwork_client-*.whl"))).extractall(site)
    assert (site / "neatwork/py.typed").exists() and not (site / "tensorflow").exists()

    write_customers(tmp_path / "churn.csv")
    program = f"""
import pandas, neatwork
x = pandas.read_csv("churn.csv")
y = x.pop("Churn")
model = neatwork.NeatworkClassifier(candidates=1, options={TINY_SEARCH}).fit(x, y)
print(model.score(x, y))
neatwork.load(model.job_.download()).predict(x)
"""
    environment = ENVIRONMENT | {"NEATWORK_URL": embedded.url, "NEATWORK_API_KEY": KEY}
    outcome = finish(start(tmp_path, "-c", program, command=[folder / "bin/python"], environment=environment))
    assert float(outcome.out or 0) > 0.9, outcome.err
    assert "only its client is installed" in outcome.err


def test_installed_from_a_git_url_it_migrates_and_serves(repository, project, tmp_path):
    neatwork = install(f"git+{repository.as_uri()}", tmp_path / "venv")
    assert finish(start(project, "jobs", "--json", command=[neatwork], environment=ENVIRONMENT)).json() == []
