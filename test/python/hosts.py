"""Network namespaces that stand for separate hosts, joined by a bridge in one more.

Each has its own name, shared memory, temporary folder and working folder. Nothing else can be
reached from them.
"""

import contextlib
import json
import os
import secrets
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from ranks import ENVIRONMENT

NETWORK = "192.0.2"
# mpirun calls it as it would ssh. The working folder has one path on all hosts.
AGENT = """#!/bin/sh
host=$1; shift
exec ip netns exec {prefix}-$host unshare --uts --ipc sh -ec '
  hostname $0
  mount --bind {root}/hosts /etc/hosts
  mount -t tmpfs none /dev/shm
  mount --bind {root}/$0 {root}/work
  cd {root}/work
  TMPDIR=/dev/shm HOME={root}/work exec sh -c "$*"' "$host" "$@"
"""


def ip(*arguments):
    return subprocess.check_output(["ip", *arguments], text=True, stderr=subprocess.STDOUT)


class Hosts(contextlib.ExitStack):
    def __init__(self, root, count=3):
        super().__init__()
        self.root, self.prefix = root, f"rlx-{secrets.token_hex(4)}"
        self.names = [f"host{i}" for i in range(count)]
        self.folders = [root / name for name in self.names]
        self.hub, self.agent = f"{self.prefix}-hub", root / "agent"

    def add_namespace(self, name):
        ip("netns", "add", name)
        self.callback(self.remove_namespace, name)

    @staticmethod
    def remove_namespace(name):
        """All that runs in it was started here. mpirun cannot end what a cut hides from it."""
        for process in ip("netns", "pids", name).split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(process), signal.SIGKILL)
        ip("netns", "delete", name)

    def __enter__(self):
        if not shutil.which("ip"):
            pytest.skip("iproute2 is not installed")
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                self.add_namespace(self.hub)
                ip("-n", self.hub, "link", "add", "name", "bridge", "up", "type", "bridge")
            except subprocess.CalledProcessError as error:
                pytest.skip(f"a network namespace with a bridge cannot be made: {error.output}")
            self.connect()
            on_failure.pop_all()
        return self

    def connect(self):
        lines = ["127.0.0.1 localhost"]
        for number, name in enumerate(self.names, 1):
            self.add_namespace(own := f"{self.prefix}-{name}")
            peer = "peer", "name", "eth0", "netns", own
            ip("-n", self.hub, "link", "add", "name", name, "type", "veth", *peer)
            ip("-n", self.hub, "link", "set", "dev", name, "master", "bridge", "up")
            ip("-n", own, "address", "add", f"{NETWORK}.{number}/24", "dev", "eth0")
            for device in "eth0", "lo":
                ip("-n", own, "link", "set", "dev", device, "up")
            lines.append(f"{NETWORK}.{number} {name}")
        for folder in *self.folders, self.root / "work":
            folder.mkdir(parents=True)
        (self.root / "hosts").write_text("\n".join(lines) + "\n")
        self.agent.write_text(AGENT.format(prefix=self.prefix, root=self.root))
        self.agent.chmod(0o755)

    def start(self, *command):
        """Starts mpirun on the first host, with a rank on each. It writes to the file `log`."""
        settings = {"btl": "self,vader,tcp", "plm_rsh_agent": self.agent, "routed": "direct"}
        settings |= {"oob_tcp_if_include": "eth0", "btl_tcp_if_include": "eth0"}
        env = os.environ | ENVIRONMENT | {f"OMPI_MCA_{k}": str(v) for k, v in settings.items()}
        mpirun = "exec mpirun --bind-to none --host", ",".join(self.names)
        with (self.root / "log").open("w") as log:
            line = [self.agent, self.names[0], *mpirun, *map(str, command)]
            job = subprocess.Popen(line, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.callback(job.wait)
        self.callback(job.kill)
        return job

    def is_running(self, program):
        for name in self.names:
            for process in ip("netns", "pids", f"{self.prefix}-{name}").split():
                with contextlib.suppress(OSError):
                    if Path(f"/proc/{process}/exe").readlink().name == program:
                        return True
        return False

    def read_log(self):
        return (self.root / "log").read_text()

    def count_bytes(self, host):
        """Those that have crossed its link."""
        (link,) = json.loads(
            ip("-n", self.hub, "-s", "-j", "link", "show", "dev", self.names[host])
        )
        return link["stats64"]["rx"]["bytes"] + link["stats64"]["tx"]["bytes"]

    def set_link(self, host, state):
        """The host is not told, as when a switch fails."""
        joins = ["master", "bridge"] if state == "up" else ["nomaster"]
        ip("-n", self.hub, "link", "set", "dev", self.names[host], *joins)

    def throttle(self, host, megabits, queue):
        """Packets for the host are lost while `queue` bytes wait."""
        shape = "rate", f"{megabits}mbit", "burst", "4096", "limit", str(queue)
        command = ["tc", "-n", self.hub, "qdisc", "add", "dev", self.names[host], "root", "tbf"]
        subprocess.run([*command, *shape], check=True)
