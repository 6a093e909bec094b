"""A fleet's keys: a certificate from its own authority for each computer, and a token for each device."""

import hashlib
import ipaddress
import json
import os
import secrets
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from muav_mec.config.schema import Format, Section, read_limited, validate
from muav_mec.config.serving import Serving, host_and_port
from muav_mec.errors import InputError

AUTHORITY, TOKENS, DIGESTS = "ca.pem", "tokens.csv", "digests.json"
GROUND = "ground"
GROUND_NAME = "ground.invalid"  # No UAV's certificate has it, even where all share one address.
_LIFETIME = timedelta(days=3650)
_MOST_DIGESTS_BYTES = 1_000_000


class _Digests(Section):
    format: Format
    sha256: tuple[str, ...]  # Of each device's token. An empty one shuts its device out.


def make_keys(serving: Serving, devices: int) -> None:
    """The authority's own key is thrown away, so nobody can add a computer later."""
    folder = Path(serving.keys)
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder}: exists already; move it away to make new keys, which void the old ones")
    signer, tokens = ec.generate_private_key(ec.SECP256R1()), [secrets.token_hex(16) for _ in range(devices)]
    hosts = {f"uav_{uav}": host_and_port(address)[0] for uav, address in enumerate(serving.gateways)}
    files = {
        f"{name}.pem": _identity(signer, name, host) for name, host in (hosts | {GROUND: GROUND_NAME}).items()
    }
    files[AUTHORITY] = _certificate(signer, signer, "muav_mec fleet", None)
    files[TOKENS] = "".join(
        f"{row},{token}\n" for row, token in [("device", "token"), *enumerate(tokens)]
    ).encode()
    files[".gitignore"] = b"*\n"  # A fleet file is often in a repository.
    files[DIGESTS] = json.dumps({"format": 1, "sha256": list(map(digest, tokens))}, indent=1).encode()
    try:
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:  # So that it is whole or absent.
            (staged := Path(scratch, "keys")).mkdir(0o700)
            for name, content in files.items():
                (staged / name).touch(0o644 if name == AUTHORITY else 0o600)
                (staged / name).write_bytes(content)
            staged.rename(folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None


def digest(token: str) -> str:
    """A UAV holds only digests, so a UAV that is lost gives away no token."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def read_digests(serving: Serving, devices: int) -> dict[str, int]:
    """The device of each digest."""
    path = _existing(serving, DIGESTS)
    try:
        content = json.loads(read_limited(path, _MOST_DIGESTS_BYTES))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    digests = validate(_Digests, content, str(path)).sha256
    if len(digests) != devices:
        raise InputError(f"{path}: is for {len(digests)} devices, not {devices}; make the keys again")
    return {each: device for device, each in enumerate(digests)}


def read_tokens(serving: Serving) -> list[str]:
    return [line.partition(",")[2] for line in _existing(serving, TOKENS).read_text().splitlines()[1:]]


def tls(serving: Serving, name: str, purpose: ssl.Purpose) -> ssl.SSLContext:
    """For the computer `name`, trusting only the fleet. The ground admits only those with a certificate."""
    authority, own = _existing(serving, AUTHORITY), _existing(serving, f"{name}.pem")
    try:
        context = ssl.create_default_context(purpose, cafile=authority)
        context.load_cert_chain(own)
    except OSError as error:
        raise InputError(f"{own}: it or {AUTHORITY} cannot be used: {error.strerror}") from None
    if name == GROUND:
        context.verify_mode = ssl.CERT_REQUIRED
    return context


def _existing(serving: Serving, name: str) -> Path:
    if not os.access(path := Path(serving.keys, name), os.R_OK):
        raise InputError(f"{path}: cannot be read; make the keys with the command keys, and copy them here")
    return path


def _identity(signer: ec.EllipticCurvePrivateKey, name: str, host: str) -> bytes:
    key, form = ec.generate_private_key(ec.SECP256R1()), serialization.PrivateFormat.PKCS8
    private = key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
    return private + _certificate(signer, key, name, host)


def _certificate(
    signer: ec.EllipticCurvePrivateKey, key: ec.EllipticCurvePrivateKey, name: str, host: str | None
) -> bytes:
    """With no host, this is the authority's own certificate."""
    subject, issuer = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (name, "muav_mec fleet"))
    # Valid from 1970, where the clock of a computer with no battery starts.
    validity = datetime.fromtimestamp(0, UTC), datetime.now(UTC) + _LIFETIME
    builder = (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(validity[0])
        .not_valid_after(validity[1])
        .add_extension(x509.BasicConstraints(host is None, None), True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
    )
    if host is None:
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
        builder = builder.add_extension(signs_certificates, True)
    else:
        builder = builder.add_extension(x509.SubjectAlternativeName([_general_name(host)]), False)
    return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
