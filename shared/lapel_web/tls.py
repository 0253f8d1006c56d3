"""A server's certificate and key, checked before it listens."""

import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, Self

from cryptography import x509

from lapel import InputError


@dataclass(frozen=True, slots=True)
class Tls:
    context: ssl.SSLContext
    host: str | None
    """The first name that the certificate is good for, so the one to put in links."""

    @classmethod
    def load(cls, cert: Path | None, key: Path | None) -> Self | None:
        """From the options `--cert` and `--key`. None if neither is given."""
        if cert is None and key is None:
            return None
        if cert is None or key is None:
            raise InputError("TLS needs both --cert and --key")
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            own = x509.load_pem_x509_certificates(cert.read_bytes())[0]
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
        return cls(context, _first_name(own))


def _refuse_to_ask() -> NoReturn:
    """A service has no terminal at which OpenSSL could ask."""
    raise InputError("The TLS key has a passphrase: remove it with `openssl pkey`")


def _first_name(certificate: x509.Certificate) -> str | None:
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return None
    hosts = (str(name.value) for name in names if isinstance(name, x509.DNSName | x509.IPAddress))
    return next((host for host in hosts if "*" not in host), None)
