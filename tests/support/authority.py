"""A private certificate authority, as a company has one."""

import ssl

import trustme


class Authority:
    def __init__(self, folder):
        self.issuer = trustme.CA()
        self.file = folder / "authority.pem"  # For SSL_CERT_FILE.
        self.issuer.cert_pem.write_to_path(self.file)

    def server(self, name):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.issuer.issue_cert(name).configure_cert(context)
        return context

    def client(self):
        return ssl.create_default_context(cafile=self.file)
