"""Runs aiosmtpd on loopback, and delivers to a Maildir.

Arguments: port, directory, certificate with its key, and starttls, on or off.
With TLS it wants the login ann:s3cret.
"""

import ssl
import sys
import time

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox
from aiosmtpd.smtp import AuthResult

port, directory, certificate, mode = sys.argv[1:]
context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
context.load_cert_chain(certificate)


def check(server, session, envelope, mechanism, login):
    return AuthResult(success=(login.login, login.password) == (b"ann", b"s3cret"), handled=False)


guarded = {"authenticator": check, "auth_required": True}
options = {
    "starttls": {"tls_context": context, "require_starttls": True, **guarded},
    "on": {"ssl_context": context, "auth_require_tls": False, **guarded},
    "off": {},
}[mode]
Controller(Mailbox(directory), hostname="127.0.0.1", port=int(port), ready_timeout=60, **options).start()
time.sleep(300)
