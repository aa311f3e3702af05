"""The schema, the writer, and what happens when storage fails."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, inspect, text

from signoff.state import StartError
from signoff.store.database import open_database
from signoff.store.models import ApprovalRow
from tests.support.wire import refusal


async def test_the_migrations_equal_the_models(rig):
    def checks(connection):
        inspector = inspect(connection)
        return {
            (table, check["name"], " ".join(check["sqltext"].split()))
            for table in ApprovalRow.metadata.tables
            for check in inspector.get_check_constraints(table)
        }

    migrated, modelled = create_engine(f"sqlite:///{rig.state.database}"), create_engine("sqlite://")
    with migrated.connect() as actual, modelled.connect() as expected:
        ApprovalRow.metadata.create_all(expected)
        assert compare_metadata(MigrationContext.configure(actual), ApprovalRow.metadata) == []
        assert checks(actual) == checks(expected)
    migrated.dispose()
    modelled.dispose()


ENDED = "resolved_at_ms = created_at_ms, resolver_kind = 'device'"


@pytest.mark.parametrize(
    "change",
    [
        "kind = 'other'",
        f"status = 'maybe', {ENDED}",
        "decision = 'allow-once'",
        "status = 'allowed', reason = 'user', decision = 'allow-once'",
        f"status = 'allowed', reason = 'user', {ENDED}",
        f"status = 'allowed', reason = 'timeout', decision = 'allow-once', {ENDED}",
        f"status = 'denied', reason = 'user', decision = 'allow-once', {ENDED}",
        f"status = 'allowed', reason = 'user', decision = 'allow-once', {ENDED}, expires_at_ms = created_at_ms",
        "consumed_at_ms = 1, consumed_by = 'x'",
    ],
)
async def test_constraints_rule_out_impossible_rows(rig, agent, change):
    await agent.ask()
    with pytest.raises(sqlite3.IntegrityError):
        rig.sql(f"UPDATE operator_approvals SET {change}")


async def test_every_commit_is_synced_to_disk(tmp_path):
    async with open_database(tmp_path / "db") as database:
        pragmas = await database.writer.submit_job(
            lambda connection: [connection.scalar(text(f"PRAGMA {name}")) for name in ("journal_mode", "synchronous")]
        )
    assert pragmas == ["wal", 2]


async def test_a_failed_write_does_not_fail_its_neighbours(tmp_path):
    def add(code):
        return lambda connection: (
            connection.execute(text(f"INSERT INTO pairing_codes VALUES ('{code}', 0, 0)")).rowcount
        )

    async with open_database(tmp_path / "db") as database:
        results = await asyncio.gather(*(database.writer.submit_job(add(c)) for c in "abac"), return_exceptions=True)
    assert [result == 1 for result in results] == [True, True, False, True]


async def test_a_write_commits_and_is_announced_though_its_caller_has_gone(tmp_path):
    announced = []
    async with open_database(tmp_path / "db") as database:
        database.writer.submit_job(lambda _: "done", announced.append).cancel()
    assert announced == ["done"]


async def test_an_answer_that_cannot_be_written_is_an_error_and_a_retry_works(rig, agent, admin):
    asked = await agent.ask()
    with closing(sqlite3.connect(rig.state.database)) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        assert (await refusal(admin.resolve(asked))).error["retryable"]
    assert await admin.status(asked.id) == ("pending", None)
    assert (await admin.resolve(asked))["applied"]


@pytest.mark.parametrize("column", ["presentation", "audience", "reviewers"])
@pytest.mark.parametrize("touch", ["resolve", "get", "list"])
async def test_a_row_that_cannot_be_decoded_is_denied_and_spoils_no_other(rig, agent, admin, column, touch):
    asked, sound = await agent.ask(), await agent.ask()
    rig.sql(f"UPDATE operator_approvals SET {column} = '{{' WHERE approval_id = ?", asked.id)
    if touch == "resolve":
        assert not (await admin.resolve(asked))["applied"]
    elif touch == "get":
        assert await admin.status(asked.id) == ("denied", "storage-corrupt")
    else:
        assert [item["id"] for item in await admin.call("exec.approval.list")] == [sound.id]
    assert (await asked.verdict())["approval"]["reason"] == "storage-corrupt"


async def test_a_newer_format_is_refused(rig):
    await rig.stop()
    rig.sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StartError, match="newer Signoff"):
        await rig.start()


async def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    (path := tmp_path / "db").write_text("notes " * 100)
    with pytest.raises(StartError, match="not a database"):
        async with open_database(path):
            pass
    assert path.read_text() == "notes " * 100


async def test_a_dead_background_task_fails_the_health_check(rig, admin):
    assert (await rig.http.get("/healthz")).json() == {"ok": True}
    task = next(task for task in rig.gateway.tasks if task.get_name() == "deadlines")
    task.cancel()
    await asyncio.wait([task])
    assert (await rig.http.get("/healthz")).status_code == 503
    assert "deadlines" in str(await refusal(admin.call("health")))
