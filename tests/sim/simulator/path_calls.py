"""System calls that take a path: those on the device's files are served, and the rest passed on."""

import ctypes
import errno
import os
import struct

from .files import KERNEL_FILES
from .linux import refuse, syscall
from .seccomp import CONTINUE, signed

AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR = -100, 0x100, 0x200
STAT_SIZE = {"x86_64": 144, "aarch64": 128}[os.uname().machine]
STATX_SIZE, STATFS_SIZE = 256, 120
FILESYSTEM_MAGIC = {"/sys/kernel/tracing": 0x74726163, "/sys/kernel/debug": 0x64626720, "/sys": 0x62656572}


class PathCalls:
    def __init__(self, device):
        self._device = device
        self._files = device.files

    def handlers(self):
        at = {
            "openat": self._files.open,
            "newfstatat": self._stat,
            "statx": self._statx,
            "faccessat": self._access,
            "faccessat2": self._access,
            "readlinkat": self._readlink,
            "mkdirat": self._mkdir,
            "unlinkat": self._unlink,
            "renameat": self._rename,
            "renameat2": self._rename,
        }
        plain = {
            "open": self._files.open,
            "stat": lambda call, path, buffer: self._stat(call, path, buffer, 0),
            "lstat": lambda call, path, buffer: self._stat(call, path, buffer, AT_SYMLINK_NOFOLLOW),
            "statfs": self._statfs,
            "access": self._access,
            "readlink": self._readlink,
            "mkdir": self._mkdir,
            "unlink": lambda call, path: self._unlink(call, path, 0),
            "rmdir": lambda call, path: self._unlink(call, path, AT_REMOVEDIR),
            "rename": lambda call, path, new: self._rename(call, path, AT_FDCWD, new),
        }
        return {name: self._handler(serve, name in at) for name, serve in (at | plain).items()}

    def _handler(self, serve, takes_folder):
        further = serve.__code__.co_argcount - (3 if hasattr(serve, "__self__") else 2)

        def handle(call):
            folder, address, *rest = call.args if takes_folder else (AT_FDCWD, *call.args)
            path = self._path(call, folder, address)
            if not path:
                return CONTINUE
            if serve == self._files.open:
                self._files.check_failure(path)
            return serve(call, path, *rest[:further]) if self._files.is_simulated(path) else CONTINUE

        return handle

    def _path(self, call, folder, address):
        """The absolute path as the program sees it, or None if the call is about a descriptor."""
        try:
            path = call.string(address)
            if path and not path.startswith("/"):
                link = "cwd" if signed(folder) == AT_FDCWD else f"fd/{signed(folder)}"
                base = os.readlink(f"/proc/{call.tid}/{link}")
                path = f"{base.removeprefix(str(self._files.root))}/{path}"
        except OSError:
            return None
        return os.path.normpath(path).replace("//", "/") if path else None

    def _on_host(self, path):
        return bytes(self._files.on_host(path))

    def _stat(self, call, path, address, flags):
        buffer = ctypes.create_string_buffer(STAT_SIZE)
        syscall("newfstatat", AT_FDCWD, self._on_host(path), buffer, flags)
        call.write(address, buffer.raw)

    def _statx(self, call, path, flags, mask, address):
        buffer = ctypes.create_string_buffer(STATX_SIZE)
        syscall("statx", AT_FDCWD, self._on_host(path), flags, mask, buffer)
        call.write(address, buffer.raw)

    def _statfs(self, call, path, address):
        buffer = ctypes.create_string_buffer(STATFS_SIZE)
        syscall("statfs", self._on_host(path), buffer)
        magics = [magic for prefix, magic in FILESYSTEM_MAGIC.items() if path.startswith(prefix)]
        call.write(address, struct.pack("q", magics[0]) + buffer.raw[8:] if magics else buffer.raw)

    def _access(self, call, path, mode):
        os.stat(self._on_host(path))
        if mode & (os.R_OK | os.W_OK):
            self._files.check_access(path, writing=mode & os.W_OK)

    def _readlink(self, call, path, address, size):
        target = os.readlink(self._on_host(path))[:size]
        call.write(address, target)
        return len(target)

    def _mkdir(self, call, path, mode):
        hook = self._files.on_mkdir.get(os.path.dirname(path))
        if path.startswith(KERNEL_FILES) and not hook and path not in self._files:
            refuse(errno.EPERM)
        self._files.check_failure(path)
        os.mkdir(self._on_host(path), mode & 0o7777)
        if hook:
            try:
                hook(path)
            except OSError:
                self._files[path] = None
                raise

    def _unlink(self, call, path, flags):
        os.lstat(self._on_host(path))
        if os.path.dirname(path) in self._files.on_mkdir:
            self._files[path] = None
        elif path.startswith(KERNEL_FILES):
            refuse(errno.EPERM)
        else:
            (os.rmdir if flags & AT_REMOVEDIR else os.unlink)(self._on_host(path))

    def _rename(self, call, path, new_folder, new_address):
        new_path = self._path(call, new_folder, new_address)
        if not new_path or not self._files.is_simulated(new_path):
            refuse(errno.EXDEV)
        os.rename(self._on_host(path), self._on_host(new_path))
