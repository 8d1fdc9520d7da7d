"""A certificate authority that the test browsers trust."""

import ssl

import trustme

AUTHORITY = trustme.CA()
AUTHORITY_BASE64 = "".join(AUTHORITY.cert_pem.bytes().decode().splitlines()[1:-1])


def create_server_context(*names):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert(*names).configure_cert(context)
    return context


def write_authority_file(directory):
    """Return the path for the config's `ca_file`."""
    AUTHORITY.cert_pem.write_to_path(directory / "ca.pem")
    return directory / "ca.pem"
