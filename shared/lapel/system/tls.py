"""Whose certificates a hub accepts from its cloud, and the cloud from its broker."""

import ssl
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from lapel.errors import InputError


def read_ca(file: Path) -> str:
    """The PEM certificates in a file, without any private key that it also has."""
    try:
        certificates = x509.load_pem_x509_certificates(file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}") from None
    except ValueError:
        raise InputError(f"{file} holds no PEM certificate: give the CA's") from None
    return "".join(each.public_bytes(Encoding.PEM).decode() for each in certificates)


def client_context(ca: str | None) -> ssl.SSLContext:
    """Verifies the chain and the host name: against `ca` alone, or else the system's CAs."""
    return ssl.create_default_context(cadata=ca)


def certificate_error(error: BaseException | None) -> str | None:
    """Why the certificate was refused, if that is what lies behind the error."""
    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            return error.verify_message.rstrip(".")
        error = error.__cause__ or error.__context__
    return None
