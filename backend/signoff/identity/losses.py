"""Working out what would end with each device and token."""

from collections.abc import Sequence

from msgspec.structs import replace

from signoff.model.grant import GrantRecord
from signoff.protocol.identity import ADMIN, Loss
from signoff.protocol.limits import GRANTS_NAMED
from signoff.store.models import DeviceRow, TokenRow


def of_credential(credential: str, grants: Sequence[GrantRecord]) -> Loss:
    """The grants that it holds or gave."""
    lost = [grant for grant in grants if credential in (grant.requester_id, grant.grantor_id, grant.grantor_device_id)]
    return Loss(grant_count=len(lost), grants=tuple(grant.snapshot() for grant in lost[:GRANTS_NAMED]))


def of_device(
    device_id: str, devices: Sequence[DeviceRow], tokens: Sequence[TokenRow], grants: Sequence[GrantRecord]
) -> Loss:
    others = {device.device_id for device in devices} - {device_id}
    admins = [device.device_id for device in devices if ADMIN in device.scopes]
    lists = {token.name: token.reviewers for token in tokens if token.reviewers and device_id in token.reviewers}
    return replace(
        of_credential(device_id, grants),
        narrowed_tokens=tuple(name for name, reviewers in lists.items() if not others.isdisjoint(reviewers)),
        stranded_tokens=tuple(name for name, reviewers in lists.items() if others.isdisjoint(reviewers)),
        last_admin=admins == [device_id],
    )
