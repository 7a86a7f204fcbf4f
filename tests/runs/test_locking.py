import multiprocessing
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

import equiprobe as ep
from tests.runs.kinds import query, table

READER = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('SELECT * FROM legs')"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch, tmp_path):
    monkeypatch.setattr("equiprobe.runs.store.locking.LOCK_SECONDS", 0.02)
    monkeypatch.chdir(tmp_path)


def test_the_lock_survives_a_backup_and_holds_under_every_name(tmp_path):
    store = tmp_path / "a run?#%.db"
    with ep.Learner(table(), store=store) as learner:
        learner.tell(learner.ask(1)[0], (0, 0))
        shutil.copy(store, "backup.db")
        Path("soft.db").symlink_to(store)
        Path("hard.db").hardlink_to(store)
        for name in store.name, "soft.db", "hard.db":
            with pytest.raises(ep.StoreError, match="in use by another run"):
                ep.Learner(table(), store=name)
            with pytest.raises(ep.StoreError, match="in use by another run"):
                ep.export_samples(name, "calls.csv")
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            sqlite3.connect(store, 0).execute("SELECT * FROM legs")
        other = subprocess.run([sys.executable, "-c", READER, store], capture_output=True)
        assert b"database is locked" in other.stderr
    assert query(store, "PRAGMA integrity_check") == [("ok",)]
    assert ep.export_samples("soft.db", "calls.csv") == 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_does_not_keep_the_lock():
    forking = multiprocessing.get_context("fork")
    started = forking.Event()
    worker = forking.Process(target=lambda: (started.set(), time.sleep(60)))
    with ep.Learner(table(), store="run.db"):
        worker.start()
        started.wait()
    try:
        assert ep.learn(table(), store="run.db", budget=3).calls == 3
    finally:
        worker.kill()
