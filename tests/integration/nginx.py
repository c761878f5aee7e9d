"""nginx with the manual's own `server` block, in which only names, ports and paths are changed."""

import os
import re
import shutil
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tests.support import services
from tests.support.site import ROOT

# One process, which writes only in its own folder.
_AROUND = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; scgi_temp_path unused; uwsgi_temp_path unused;
    %s
}"""


@contextmanager
def nginx(authority, port, upstream):
    """Serves https://localhost:PORT."""
    services.skip_if_quick()
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        services.missing("nginx", "Install it with `apt install nginx-light` or `brew install nginx`.")
    (block,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "codeact.example.com": "localhost",
        "/etc/ssl/": "",
        "http://127.0.0.1:8000": upstream,
    }.items():
        assert theirs in block
        block = block.replace(theirs, ours)
    with tempfile.TemporaryDirectory(prefix="codeact-nginx-") as name:
        folder = Path(name)
        certificate = authority.issuer.issue_cert("localhost")
        certificate.cert_chain_pems[0].write_to_path(folder / "codeact.pem")
        certificate.private_key_pem.write_to_path(folder / "codeact.key")
        (folder / "nginx.conf").write_text(_AROUND % block)
        command = [program, "-p", name, "-c", "nginx.conf", "-e", "stderr"]
        url, is_ready = f"https://localhost:{port}", partial(services.is_listening, port)
        with services.Service(url, command, is_ready, folder).running() as service:
            yield service
