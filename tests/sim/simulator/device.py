"""A simulated machine. It keeps its state from one run to the next, and may run several programs at once."""

import importlib
import os
import shutil
import tempfile
import threading
import weakref
from pathlib import Path

import support

from . import identity
from .counters import Counters
from .description import build_clusters, build_pmus, load_options
from .descriptors import Descriptors
from .files import Files
from .kernel import Kernel
from .runs import TIMEOUT_SECONDS, Run, wait_until
from .streaming import Streaming
from .supervisor import Supervisor
from .tasks import Tasks
from .traffic import Ledger, Traffic, usual_duration_ns

living_devices = weakref.WeakSet()


def device(name, **changes):
    """The device described in tests/sim/devices/NAME, or in the folder at that path, with these changes."""
    return Device(load_options(name, changes))


class Device:
    def __init__(self, options):
        self.options = options
        self.lock = threading.RLock()  # held while a system call is served
        self._folder_removals = []
        self.folder = self._new_folder()
        self.home = self.folder / "home"
        self.clusters = build_clusters(options)
        self.pmus = build_pmus(options, self.clusters)
        self.cpus = sorted(cpu for cluster in self.clusters.values() for cpu in cluster.cpus)
        self.online = set(self.cpus) - set(options.offline)
        self.played = Ledger()
        self.observed = Ledger()  # real streaming
        self.on_traffic = []  # functions of a Traffic, for drivers
        self.runs = []
        self.drivers = {}
        # On a disk, making and removing its many small files takes a quarter of a test's time.
        self.files = Files(self, self._new_folder("/dev/shm"))
        self.descriptors = Descriptors(self.folder / "descriptors")
        self.tasks = Tasks(self)
        self.counters = Counters(self)
        self.streaming = Streaming(self)
        self.supervisor = Supervisor(self, Kernel(self).handlers())
        self.environment = self._environment()
        self._boot()
        living_devices.add(self)

    def _new_folder(self, parent=None):
        folder = Path(tempfile.mkdtemp(prefix="simulator-", dir=parent)).resolve()
        self._folder_removals.append(weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True))
        return folder

    def _environment(self):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        return inherited | {"HOME": self.home, "PATH": f"{self.folder}/bin:{os.environ['PATH']}"}

    def _boot(self):
        self.home.mkdir()
        identity.write_identity(self)
        identity.write_executables(self.options, self.folder / "bin")
        for name, options in self.options.drivers.items():
            if options is not None:
                self.attach(name, **options)
        self.files.update(self.options.files)
        self.files.fail.update(self.options.fail)

    def attach(self, driver, /, **options):
        """Load drivers/DRIVER.py, and return what its attach() returns."""
        module = importlib.import_module(f"{__package__}.drivers.{driver}")
        with self.lock:
            self.drivers[driver] = module.attach(self, **options)
        return self.drivers[driver]

    def cluster_of(self, cpu):
        return next(cluster for cluster in self.clusters.values() if cpu in cluster.cpus)

    def start_program(self, *command, **options):
        self.runs.append(Run(self, command, **options))
        return self.runs[-1]

    def run_program(self, *command, timeout=TIMEOUT_SECONDS, **options):
        return self.start_program(*command, **options).wait(timeout)

    def start(self, *arguments, **options):
        return self.start_program(support.MEMTRAFFIC, *arguments, **options)

    def run(self, *arguments, **options):
        return self.run_program(support.MEMTRAFFIC, *arguments, **options)

    def play(self, read=0, write=0, *, engine="cpu", cpu=None, kernel=False, ns=0, tid=None):
        """Move bytes now, as the thread `tid` or else as something that no per-task counter follows."""
        with self.lock:
            task = self.tasks.find(tid) if tid else None
            if engine == "cpu":
                cpu = cpu if cpu is not None else task.cpu if task else min(self.online)
                if cpu not in self.online:
                    raise ValueError(f"traffic was played on CPU {cpu}, which is not online")
            read, write = int(read), int(write)
            ns = int(ns) or usual_duration_ns(read + write)
            traffic = Traffic(read, write, engine, cpu, bool(kernel), ns, tid)
            self.played.append(traffic)
            self.counters.count(traffic, task)
            for listener in self.on_traffic:
                listener(traffic)

    def set_online(self, cpu, online):
        with self.lock:
            if online:
                self.online.add(cpu)
            else:
                self.counters.detach_cpu(cpu)
                self.online.discard(cpu)
                for task in self.tasks:
                    self.tasks.place(task)
            identity.write_online_cpus(self, [cpu])

    def wait_until(self, condition):
        """Wait for something about the device to become true. It is checked between system calls."""

        def check():
            with self.lock:
                return condition()

        return wait_until(check)

    def close(self):
        """End what still runs on the device, and remove its files."""
        for run in self.runs:
            run.kill()
            run.process.wait()
            if run.process.stdin:
                run.process.stdin.close()
        with self.lock:
            self.descriptors.notice_closes()
            for remove in self._folder_removals:
                remove()
        living_devices.discard(self)
