"""A real PostgreSQL and a real S3-compatible server, on loopback, with made-up keys."""

import contextlib
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.person import ROOT, needs, wait_for

BUCKET = "traces"
# For data that is thrown away. Autovacuum would visit every test's database.
THROWAWAY = ("fsync=off", "full_page_writes=off", "autovacuum=off", "jit=off")


def free_ports(count):
    """Ports below the ephemeral range, so that the kernel gives none away before it is bound."""
    found = set()
    while len(found) < count:
        port = secrets.choice(range(12_000, 32_000))
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            found.add(port)
    return list(found)


def _room_in_memory():
    """Each test's database is hundreds of files, which a disk is slow to make and to remove."""
    has_room = os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 4 << 30
    return "/dev/shm" if has_room and "PYTEST_VERSION" in os.environ else None  # Not a benchmark.


class Service:
    user = None
    stop_signal = signal.SIGKILL

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="wind-service-", dir=_room_in_memory()))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.options = {"env": {"HOME": str(self.folder)}, "cwd": self.folder, "user": self.user}
        self.prepare()
        return self.start()

    def __exit__(self, *failure):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as out:
            self.process = subprocess.Popen(self.command, stdout=out, stderr=out, **self.options)
        wait_for(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, log.read_text()[-2000:]
        return self

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


def _is_only_user():
    """As in the namespace of the real agents' tests."""
    mapped = Path("/proc/self/uid_map")
    return mapped.exists() and mapped.read_text().split()[2:] == ["1"]


class Postgres(Service):
    # It refuses to run as root. In a namespace that maps no user, it takes itself for nobody.
    user = "nobody" if os.geteuid() == 0 and not _is_only_user() else None
    launcher = (shutil.which("unshare"), "--user") if _is_only_user() else ()
    stop_signal = signal.SIGINT

    def __init__(self, *settings):
        debians = ":".join(
            map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        )
        found = shutil.which("initdb", path=debians) or shutil.which("initdb")
        self.bin = Path(needs(found, "PostgreSQL's server")).parent
        self.settings, self.password = settings, secrets.token_hex(8)

    def prepare(self):
        [self.port] = free_ports(1)
        (self.folder / "password").write_text(self.password)
        made = ["-U", "wind", "-A", "md5", "--pwfile=password", "--locale=C.UTF-8", "-N"]
        subprocess.run(
            [*self.launcher, self.bin / "initdb", *made, "data"],
            check=True,
            capture_output=True,
            **self.options,
        )
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", *self.settings]
        self.command = [*self.launcher, self.bin / "postgres", "-D", "data", "-p", str(self.port)]
        self.command += [f"--{setting}" for setting in settings]

    def answers(self):
        import psycopg

        with contextlib.suppress(psycopg.OperationalError):
            return self.sql("SELECT 1")

    def url(self, database):
        return f"postgresql://wind:{self.password}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, database="postgres"):
        import psycopg

        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


class S3(Service):
    def __init__(self):
        found = shutil.which("weed", path=ROOT / ".tools/seaweedfs/bin") or shutil.which("weed")
        self.weed = needs(found, "SeaweedFS (tests/install-services)")
        self.key, self.secret = secrets.token_hex(8), secrets.token_hex(16)

    def prepare(self):
        keys = [{"accessKey": self.key, "secretKey": self.secret}]
        identity = {
            "name": "wind",
            "credentials": keys,
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (self.folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
        parts = ("s3", "master", "volume", "filer")
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        self.command = [
            *(self.weed, "server", "-s3", "-dir=.", "-s3.config=keys.json", "-s3.port.iceberg=0"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            *("-master.volumeSizeLimitMB=1000", "-volume.max=30", "-volume.minFreeSpace=100MiB"),
            "-master.electionTimeout=200ms",
            "-master.heartbeatInterval=50ms",
            *(f"-{name}={port}" for name, port in ports.items()),
        ]

    def stop(self):
        super().stop()
        for name, port in self.ports.items():  # It has no option to put these elsewhere.
            Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(
                missing_ok=True
            )

    def answers(self):
        with contextlib.suppress(Exception):
            return self.objects("probe").put("probe", b"probe")  # The first write makes the bucket.

    def settings(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_REGION": "us-east-1",
        }

    def objects(self, prefix):
        from obstore.store import S3Store

        return S3Store(
            BUCKET,
            prefix=prefix,
            endpoint=self.endpoint,
            access_key_id=self.key,
            secret_access_key=self.secret,
            client_options={"allow_http": True, "timeout": "2s"},
            retry_config={"max_retries": 0},
        )


class Shared:
    """An empty database and an empty prefix, for one store."""

    def __init__(self, postgres, s3):
        self.postgres, self.s3, self.name = postgres, s3, f"wind_{secrets.token_hex(4)}"
        postgres.sql(f"CREATE DATABASE {self.name}")
        self.objects = s3.objects(self.name)
        self.env = s3.settings() | {
            "WIND_DATABASE_URL": postgres.url(self.name),
            "WIND_BLOB_URL": f"s3://{BUCKET}/{self.name}",
        }

    def sql(self, statement):
        return self.postgres.sql(statement, self.name)

    def bundles(self):
        paths = (found["path"] for found in self.objects.list().collect())
        return {x: bytes(self.objects.get(x).bytes()) for x in paths if x.endswith(".zip")}
