"""The device's own files, which hide the host's. They are kept in a folder that stands for its root."""

import errno
import os
import re
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from .descriptors import Handle
from .linux import refuse
from .seccomp import CONTINUE

ALWAYS_SIMULATED = re.compile(
    r"/(sys|system|vendor|data/local|dev/dri|proc/device-tree)(/|$)"
    r"|/dev$|/dev/(mali|kgsl)|/proc/cpuinfo$|/proc/sys/kernel/perf_event_paranoid$"
)
KERNEL_FILES = ("/sys/", "/proc/")


def _encode(content):
    """Text gets the final newline that the kernel's files have; bytes are kept as they are."""
    if isinstance(content, bytes):
        return content
    text = str(content)
    return (text if text.endswith("\n") or not text else text + "\n").encode()


class Attribute(Handle):
    """A kernel file that is open for writing: each write replaces its value."""

    def __init__(self, device, path):
        super().__init__(device)
        self.path = path
        self.initial_bytes = device.files.on_host(path).read_bytes()

    def read(self, call, size):
        return CONTINUE

    def write(self, call, data):
        self.device.files.store(self.path, data.decode(errors="replace").strip())


class Files:
    def __init__(self, device, root):
        self.root = root
        self.fail = {}  # pattern: errno, for any open of a matching path
        self.writes = []  # (path, text) of every write to a kernel file, in order
        self.on_mkdir = {}  # parent folder: function(path), called once the folder exists
        self._device = device
        self._added = set()
        self._has_links = False
        self._nodes = {}
        self._on_read = {}
        self._on_write = {}
        self._writable = set()
        self._commands = set()
        self._before_writes = {}

    def on_host(self, path):
        return Path(f"{self.root}{path}")

    def __getitem__(self, path):
        return self.on_host(path).read_text().removesuffix("\n")

    def __setitem__(self, path, content):
        """Create or change a file. None removes it, and a path that ends in / is a folder."""
        with self._device.lock:
            self._added.add(path.rstrip("/"))
            target = f"{self.root}{path}"
            if content is None:
                self._remove(target)
                return
            os.makedirs(os.path.dirname(target), exist_ok=True)
            if not path.endswith("/"):
                # In place and never empty, for a program that keeps the file open.
                with open(os.open(target, os.O_WRONLY | os.O_CREAT, 0o644), "wb") as file:
                    file.write(_encode(content))
                    file.truncate()

    def __contains__(self, path):
        return self.on_host(path).exists()

    @staticmethod
    def _remove(target):
        if os.path.isdir(target) and not os.path.islink(target):
            shutil.rmtree(target)
        else:
            Path(target).unlink(missing_ok=True)

    def update(self, contents, under=""):
        for path, content in contents.items():
            self[under + path] = content

    def add(self, path, content="", *, on_read=None, on_write=None, writable=False, holds_value=True):
        """A file with hooks: `on_read()` gives its content at each open, and `on_write(text)` may refuse.

        Only root may write to a kernel file, unless it is `writable`. One that holds no value is a command.
        """
        self[path] = content
        self._on_read[path], self._on_write[path] = on_read, on_write
        if not holds_value:
            self._commands.add(path)
        if writable:
            self._writable.add(path)

    def add_node(self, path, open_handle):
        """A device node, or any file that needs a Handle. `open_handle(call)` returns one for each open."""
        self[path] = ""
        self._nodes[path] = open_handle

    def add_link(self, path, target):
        link = self.on_host(path)
        link.parent.mkdir(parents=True, exist_ok=True)
        self._added.add(path)
        self._has_links = True
        link.symlink_to(os.path.relpath(target, os.path.dirname(path)) if target[0] == "/" else target)

    def is_simulated(self, path):
        return bool(ALWAYS_SIMULATED.match(path)) or path in self._added

    def resolve(self, path):
        if not self._has_links:
            return path
        return os.path.realpath(f"{self.root}{path}").removeprefix(str(self.root))

    def check_failure(self, path):
        for pattern, code in self.fail.items():
            if fnmatchcase(path, pattern):
                refuse(code)

    def check_access(self, path, writing):
        target = self.resolve(path)
        self.check_failure(target)
        if self._device.options.root or not os.path.isfile(f"{self.root}{target}"):
            return
        if any(fnmatchcase(path, pattern) for pattern in self._device.options.root_only):
            refuse(errno.EACCES)
        if writing and target.startswith(KERNEL_FILES) and target not in self._writable | self._nodes.keys():
            refuse(errno.EACCES)

    def open(self, call, path, flags, mode):
        writing = flags & os.O_ACCMODE != os.O_RDONLY
        self.check_access(path, writing)
        path = self.resolve(path)
        descriptors = self._device.descriptors
        if path in self._nodes and path in self:
            return descriptors.install(call, self._nodes[path](call), flags)
        if self._on_read.get(path) and path in self:
            self[path] = self._on_read[path]()
        if writing and path.startswith(KERNEL_FILES):
            return descriptors.install(call, Attribute(self._device, path), flags)
        return call.give(os.open(self.on_host(path), flags, mode), cloexec=flags & os.O_CLOEXEC)

    def changed_settings(self):
        """The kernel files that programs have written and not put back."""
        return [path for path, old in self._before_writes.items() if path in self and self[path] != old]

    def store(self, path, text):
        if path in self:
            self._before_writes.setdefault(path, self[path])
        if self._on_write.get(path):
            self._on_write[path](text)
        self.writes.append((path, text))
        if path not in self._commands:
            self[path] = text
