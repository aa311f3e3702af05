"""The schema, the writer, and what happens when storage fails."""

import asyncio
import re
import sqlite3

import asyncpg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Engine, create_engine, event, inspect, text

from signoff.state.folder import StartError, StateFolder
from signoff.store.approvals import ApprovalStore
from signoff.store.engines import open_database
from signoff.store.models import ApprovalRow
from signoff.store.wakeups import Revoked
from tests.support import postgres
from tests.support.rig import on_both_databases, on_postgresql, on_sqlite

pytestmark = on_both_databases


@pytest.fixture
async def database(tmp_path, database_url):
    async with open_database(StateFolder(tmp_path), database_url) as database:
        yield database


async def test_the_migrations_equal_the_models(database):
    context = MigrationContext.configure
    assert await database.read(lambda connection: compare_metadata(context(connection), ApprovalRow.metadata)) == []


@on_sqlite
async def test_the_migrations_have_the_models_constraints(rig):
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
    with pytest.raises((sqlite3.IntegrityError, asyncpg.CheckViolationError)):
        rig.sql(f"UPDATE operator_approvals SET {change}")


def settings_of(database, *queries):
    return database.writer.submit_job(lambda connection: [connection.scalar(text(query)) for query in queries])


@on_sqlite
async def test_every_commit_is_synced_to_disk(database):
    assert await settings_of(database, "PRAGMA journal_mode", "PRAGMA synchronous") == ["wal", 2]


@on_postgresql
@pytest.mark.parametrize(("default", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
async def test_a_servers_defaults_cannot_weaken_a_commit(tmp_path, database_url, default, used):
    name = database_url.rpartition("/")[2]
    for setting in (f"synchronous_commit = {default}", "default_transaction_isolation = 'repeatable read'"):
        postgres.sql(database_url, f"ALTER DATABASE {name} SET {setting}")
    async with open_database(StateFolder(tmp_path), database_url) as database:
        found = await settings_of(database, "SHOW synchronous_commit", "SHOW transaction_isolation")
    assert found == [used, "read committed"]


async def test_the_expiry_sweep_reads_only_a_range_of_the_deadline_index(database):
    executed = []

    def note(_connection, _cursor, sql, values, *_):
        executed.append((sql, values))

    event.listen(Engine, "before_cursor_execute", note)
    try:
        await ApprovalStore(database, database.clock).expire_overdue()
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    ((sql, values),) = executed
    explain = "EXPLAIN" if database.shared else "EXPLAIN QUERY PLAN"
    plan = str(await database.writer.submit_job(lambda c: c.exec_driver_sql(f"{explain} {sql}", values).all()))
    assert "ix_operator_approvals_deadline" in plan
    assert re.search(r"Index Cond: [^,]*expires_at_ms <=" if database.shared else r"AND expires_at_ms<\?", plan)


async def test_a_failed_write_does_not_fail_its_neighbours(database):
    def add(code):
        statement = text(f"INSERT INTO pairing_codes VALUES ('{code}', false, 0)")
        return database.writer.submit_job(lambda connection: connection.execute(statement).rowcount)

    results = await asyncio.gather(*map(add, "abac"), return_exceptions=True)
    assert [result == 1 for result in results] == [True, True, False, True]
    assert await settings_of(database, "SELECT count(*) FROM pairing_codes") == [3]


async def test_a_write_commits_and_is_announced_though_its_caller_has_gone(database):
    announced = []
    database.wakeups.subscribe(announced.append)
    database.writer.submit_job(lambda _: "someone", lambda result: [Revoked(result)]).cancel()
    await settings_of(database)
    assert announced == [Revoked("someone")]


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


async def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    (path := tmp_path / "signoff.db").write_text("notes " * 100)
    with pytest.raises(StartError, match="not a database"):
        async with open_database(StateFolder(tmp_path), None):
            pass
    assert path.read_text() == "notes " * 100


async def test_closing_waits_for_a_read_whose_caller_has_gone(tmp_path, database_url):
    finished = []
    async with open_database(StateFolder(tmp_path), database_url) as database:
        reading = asyncio.create_task(
            database.read(lambda connection: finished.append(connection.scalar(text("SELECT 1"))))
        )
        await asyncio.sleep(0)
        reading.cancel()
    assert finished == [1]
