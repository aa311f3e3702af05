"""Each running gateway's presence: who is connected to it, stored for the other gateways to read."""

import asyncio
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select

from signoff.store.database import Database, HeldElsewhere
from signoff.store.models import GatewayRow
from signoff.store.prepared import Prepared

_OTHERS = Prepared(
    select(GatewayRow.presence).where(GatewayRow.epoch != bindparam("own"), HeldElsewhere(GatewayRow.epoch))
)


class GatewayStore:
    def __init__(self, database: Database) -> None:
        self.shared = database.shared
        self.wakeups = database.wakeups
        self._database = database

    def share(self, presence: str) -> asyncio.Future[None]:
        """Replace this gateway's row, and delete the rows of dead epochs."""

        def write(connection: Connection) -> None:
            connection.execute(delete(GatewayRow).where(~HeldElsewhere(GatewayRow.epoch)))
            connection.execute(insert(GatewayRow).values(epoch=self._database.epoch, presence=presence))

        return self._database.writer.submit_job(write)

    async def others(self) -> Sequence[str]:
        if not self.shared:
            return ()
        return [row[0] for row in await self._database.read(lambda c: _OTHERS.rows(c, {"own": self._database.epoch}))]
