"""A server's certificate and key, checked before it listens."""

import secrets
import ssl
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from lapel import InputError


@dataclass(frozen=True, slots=True)
class Tls:
    context: ssl.SSLContext
    certificate: x509.Certificate
    host: str | None
    """A name that the certificate is good for, to put in links."""

    @property
    def names(self) -> list[str]:
        return names_in(self.certificate)

    @property
    def fingerprint(self) -> str:
        """SHA-256, as browsers show it."""
        return self.certificate.fingerprint(hashes.SHA256()).hex(":").upper()

    @classmethod
    def from_pem(cls, pem: bytes, host: str) -> Self:
        """From a certificate and its key in memory.

        OpenSSL reads only files, so the key goes to a temporary one, under a throwaway password.
        """
        certificate, password = x509.load_pem_x509_certificate(pem), secrets.token_hex(32).encode()
        sealed = serialization.load_pem_private_key(pem, None).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(password),
        )
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(certificate.public_bytes(serialization.Encoding.PEM) + sealed)
            context.load_cert_chain(file.name, password=password)
        return cls(context, certificate, host)

    @classmethod
    def load(cls, cert: Path | None, key: Path | None) -> Self | None:
        """From the options `--cert` and `--key`. None if neither is given."""
        if cert is None and key is None:
            return None
        if cert is None or key is None:
            raise InputError("TLS needs both --cert and --key")
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            certificate = x509.load_pem_x509_certificates(cert.read_bytes())[0]
            key.open().close()  # OpenSSL's error would not name the file
            context.load_cert_chain(cert, key, password=_refuse_to_ask)
        except InputError:
            raise
        except ssl.SSLError as error:
            raise InputError(
                f"{key} is not a usable PEM key for the certificate {cert} "
                f"({error.reason or 'unreadable'})"
            ) from None
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}") from None
        except ValueError:
            raise InputError(f"{cert} holds no PEM certificate: check --cert") from None
        return cls(
            context,
            certificate,
            next((name for name in names_in(certificate) if "*" not in name), None),
        )


def _refuse_to_ask() -> NoReturn:
    """Keep OpenSSL from prompting for the key's passphrase: a service has no terminal."""
    raise InputError("The TLS key has a passphrase: remove it with `openssl pkey`")


def names_in(certificate: x509.Certificate) -> list[str]:
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return []
    return [str(name.value) for name in names if isinstance(name, x509.DNSName | x509.IPAddress)]
