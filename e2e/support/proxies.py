"""Real proxies, run on the configurations that the manual gives."""

import getpass
import grp
import os
import re
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.programs import find
from tests.support.waiting import until


def documented(language, page="deployment.md"):
    return re.findall(rf"```{language}\n(.*?)```", (Path(__file__).parents[2] / "docs" / page).read_text(), re.S)


@contextmanager
def running(command, port, **options):
    def listening():
        assert process.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command, **options) as process:
        try:
            until(listening)
            yield
        finally:
            process.terminate()


def nginx(folder, port, location, gateway, upstream=""):
    temporary = "".join(
        f"{use}_temp_path {folder}/{use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/pid; events {{}}
        user {getpass.getuser()} {grp.getgrgid(os.getgid()).gr_name};
        http {{
            access_log {folder}/access.log; {temporary} {upstream}
            server {{ listen 127.0.0.1:{port}; {location.replace("7468", str(gateway.port))} }}
        }}""")
    return running([find("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"], port)
