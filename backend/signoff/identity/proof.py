"""Checking that a device holds the Ed25519 key that its id is made from."""

import base64
import hashlib
from contextlib import suppress

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from signoff.protocol import errors, limits
from signoff.protocol.identity import Connect, DeviceProof


def verify(connect: Connect, device: DeviceProof, nonce: str, now: int) -> None:
    """Raise unless `device` signed this very sign-in, for this connection's challenge."""
    try:
        raw_key, signature = _decode(device.public_key), _decode(device.signature)
        key = Ed25519PublicKey.from_public_bytes(raw_key)
    except ValueError:
        raise errors.bad_device("publicKey and signature must be Ed25519, in base64url") from None
    if device.id != hashlib.sha256(raw_key).hexdigest():
        raise errors.bad_device("id is not the SHA-256 of its public key")
    if device.nonce != nonce:
        raise errors.bad_device("nonce is not the one in this connection's challenge")
    if abs(device.signed_at - now) > limits.SIGNATURE_SKEW_MS:
        raise errors.bad_device("signedAt is over two minutes from the gateway's clock")

    auth, client = connect.auth, connect.client
    head = [device.id, client.id, client.mode, connect.role, ",".join(connect.scopes), str(device.signed_at)]
    machine = [part.strip().lower() for part in (client.platform, client.device_family or "")]
    for token in {auth.token or "", auth.token or auth.device_token or auth.bootstrap_token or ""}:
        for signed in (["v3", *head, token, nonce, *machine], ["v2", *head, token, nonce]):
            with suppress(InvalidSignature):
                return key.verify(signature, "|".join(signed).encode())
    raise errors.bad_device("signature is wrong")


def _decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")
