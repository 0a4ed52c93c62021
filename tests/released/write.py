"""Has a release write the home folders that test_released.py opens.

python -m tests.released.write CHECKOUT 0001
"""

import io
import json
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
from PIL import Image
from sqlalchemy import NullPool, create_engine, text

from tests.support import graphs, pictures, servers
from tests.support.service import NEATWORK, Service

HERE = Path(__file__).parent
SMALL = {
    "budget": {"generations": 1},
    "population": {"blueprints": 2, "modules": 2, "genomes_per_blueprint": 1},
    "training": {"epochs": 8},
    "limits": {"parameters": 4000},
}
DENSE = {"modules": {"DenseBlock": {"units": 8}}}
GRAPH = {"modules": {"ResGatedGraphConv": {"out_channels": 4}}}
JOBS = {
    "customers.csv": DENSE | {"metric": "balanced_accuracy"},
    "prices.xlsx": DENSE,
    "vectors.npz": {"strategy": "classic", "modules": {"DenseDropout": {"units": 8}}},
    "sequences.npz": {"modules": {"Conv1DBlock": {"filters": 4}}},
    "scans.zip": {"modules": {"ConvBlock": {"filters": 4}}},
    "followers.zip": GRAPH,
    "rings.zip": GRAPH,
}
FIELDS = {"sequences.npz": {"kind": "sequence"}}


def write_inputs(folder):
    """With cells whose meaning a later release might change."""
    rng, rows = np.random.default_rng(0), 120
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(0, 18_000, rows), "D")
    region, discount = rng.choice(["NA", "EU", "APAC"], rows), rng.integers(0, 60, rows)
    customers = {
        "born": born.strftime("%m/%d/%y"),
        "region": region,
        "shop": [f"shop {each}" for each in rng.integers(0, 30, rows)],
        "discount": [f"{each}%" for each in discount],
        "fee": [f"${each:,.2f}" if each > 500 else "" for each in rng.uniform(0, 5000, rows)],
        "active": rng.random(rows) < 0.5,
        "left": np.where((discount > 45) | (born.year < 1955), "yes", "no"),
    }
    pd.DataFrame(customers).to_csv(folder / "customers.csv", index=False)

    book = openpyxl.Workbook()
    book.active.append(["sold", "discount", "region", "price"])
    for day, share, place in zip(born, discount.tolist(), region.tolist(), strict=True):
        book.active.append([day, share / 100, place, round(float(np.exp(share / 15)), 2)])
    for cell in book.active["B"][1:]:
        cell.number_format = "0%"
    book.save(folder / "prices.xlsx")

    x = rng.normal(size=(60, 12)).astype("float32")
    np.savez(folder / "vectors.npz", x=x[:, :3], y=2 * x[:, 0] + 10)
    np.savez(folder / "sequences.npz", x=x, y=(x.mean(1) > 0).astype(int))
    scans = {
        f"{label}/{number}.png": pictures.encoded(Image.fromarray(rng.integers(0, top, (8, 8), "uint16")))
        for label, top in (("dark", 2048), ("light", 4096))
        for number in range(12)
    }
    graphs.zipped(folder / "scans.zip", scans)
    graphs.zipped(folder / "followers.zip", graphs.follower_tables(60))
    graphs.zipped(folder / "rings.zip", graphs.rings_and_paths(24))


def predicted(service, job_id, path):
    """What `neatwork predict` answers for a file."""
    command = [*NEATWORK, "predict", job_id, path, "--json"]
    done = subprocess.run(
        command, env=service.environment | {"NEATWORK_URL": service.url}, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return {name: value for name, value in json.loads(done.stdout).items() if name != "files"}


def fill(service, inputs):
    """Returns what the service said of all that it stored."""
    uploads = {name: service.upload(inputs / name, **FIELDS.get(name, {})) for name in JOBS}
    requests = {name: SMALL | JOBS[name] | {"dataset": uploads[name]["id"], "name": name} for name in JOBS}
    finished = {name: service.run(request)["id"] for name, request in requests.items()}
    endless = {"budget": {"generations": 100_000}}
    cancelled = service.submit(requests["customers.csv"] | endless | {"name": "cancelled"})
    service.wait(cancelled, lambda job: job["progress"]["generation"] >= 2)
    service.call("POST", f"/v1/jobs/{cancelled}/cancel")
    service.wait(cancelled, lambda job: job["result"])

    sources = {job_id: name for name, job_id in finished.items()} | {cancelled: "customers.csv"}
    jobs = [
        {
            "file": name,
            "job": service.job(job_id),
            "outcome": service.outcome(job_id),
            "predictions": predicted(service, job_id, inputs / name),
        }
        for job_id, name in sources.items()
    ]
    row = {
        "born": "6/28/46",
        "region": "NA",
        "shop": "shop 3",
        "discount": 30,
        "fee": "$1,200",
        "active": "yes",
    }
    answer = service.call("POST", f"/v1/jobs/{finished['customers.csv']}/predict", json={"inputs": [row]})

    unfinished = requests["prices.xlsx"] | {"budget": {"generations": 4}, "name": "open"}
    undisturbed = service.run(unfinished | {"name": "undisturbed"})["id"]
    expected = service.outcome(undisturbed)
    service.http.delete(f"/v1/jobs/{undisturbed}").raise_for_status()
    running = service.submit(unfinished)
    assert service.wait(running, lambda job: job["progress"]["evaluated"] >= 2)["status"] == "running"
    return {
        "uploads": uploads,
        "requests": requests,
        "jobs": jobs,
        "row": {"job": finished["customers.csv"], "input": row, "answer": answer},
        "open": {"id": running, "outcome": expected},
    }


def dump(url):
    """As SQL, without the names of this machine."""
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool)
    with engine.begin() as connection:
        connection.execute(text("UPDATE slots SET host = 'host', machine = 'machine'"))
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(engine.url.database)) as database:
            return "\n".join(database.iterdump())
    return subprocess.check_output([servers.POSTGRES.with_name("pg_dump"), "--no-owner", url], text=True)


def write(checkout, archive_path, database_url=None):
    with tempfile.TemporaryDirectory() as scratch:
        home, inputs = Path(scratch, "home"), Path(scratch, "inputs")
        inputs.mkdir()
        write_inputs(inputs)
        url = database_url or f"sqlite:///{home / 'neatwork.db'}"
        with Service(home, 1, {"PYTHONPATH": str(checkout), "NEATWORK_DATABASE_URL": url}) as service:
            said = fill(service, inputs)
        members = {"database.sql": dump(url).encode(), "said.json": json.dumps(said).encode()}
        for name, folder in (("storage", home / "storage"), ("inputs", inputs)):
            files = (path for path in folder.rglob("*") if path.is_file())
            members |= {f"{name}/{path.relative_to(folder)}": path.read_bytes() for path in files}
    with tarfile.open(archive_path, "w:xz") as archive:
        for name, content in sorted(members.items()):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    release, schema = Path(sys.argv[1]).resolve(), sys.argv[2]
    write(release, HERE / f"{schema}-sqlite.tar.xz")
    with servers.Postgres() as postgres:
        write(release, HERE / f"{schema}-postgresql.tar.xz", postgres.new_database())
