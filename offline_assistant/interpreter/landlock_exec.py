"""A script: `landlock_exec.py RULES COMMAND...` confines itself, then becomes COMMAND.

Landlock limits the files that can be opened. It says nothing of sockets, file metadata or other processes' settings,
so a seccomp filter denies those. It uses the standard library alone.
"""

import ctypes
import errno
import json
import os
import platform
import signal
import struct
import sys

_SYSTEM_READ = [
    "/usr",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/ld.so.cache",
    "/etc/fonts",
    "/etc/alternatives",
    "/etc/localtime",
]
_SYSTEM_READ += ["/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu"]
_SYSTEM_READ += ["/dev/urandom", "/dev/zero"]

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_MAKE_DEVICES = 1 << 6 | 1 << 11
_SCOPE_SOCKETS_AND_SIGNALS = 3

# System call numbers: x86-64's, then AArch64's where it has the call.
_NUMBERS = """connect 42 203, socket 41 198, socketpair 53 199, ioctl 16 29, kill 62 129, tkill 200 130, tgkill 234 131,
    rt_sigqueueinfo 129 138, rt_tgsigqueueinfo 297 240, pidfd_send_signal 424 424, setsid 112 157, setpgid 109 154,
    chmod 90, fchmod 91 52, fchmodat 268 53, chown 92, fchown 93 55, lchown 94, fchownat 260 54, utime 132, utimes 235,
    futimesat 261, utimensat 280 88, setxattr 188 5, lsetxattr 189 6, fsetxattr 190 7, removexattr 197 14,
    lremovexattr 198 15, fremovexattr 199 16, truncate 76 45, shmget 29 194, shmat 30 196, shmctl 31 195, semget 64 190,
    semop 65 193, semctl 66 191, semtimedop 220 192, msgget 68 186, msgsnd 69 189, msgrcv 70 188, msgctl 71 187,
    mq_open 240 180, mq_unlink 241 181, add_key 248 217, request_key 249 218, keyctl 250 219, unshare 272 97,
    setns 308 268, bpf 321 280, perf_event_open 298 241, io_uring_setup 425 425, inotify_add_watch 254 27,
    fanotify_init 300 262, syslog 103 116, setpriority 141 140, ioprio_set 251 30, prlimit64 302 261,
    sched_setaffinity 203 122, sched_setscheduler 144 119, sched_setparam 142 118, sched_setattr 314 274"""
_ARCHITECTURES = {"x86_64": (0xC000003E, 1), "aarch64": (0xC00000B7, 2)}
_FIRST_UNKNOWN_CALL = 452
_SIGNALLING = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_send_signal")
# FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR and TIOCSTI.
_DENIED_IOCTLS = (0x40086602, 0x401C5820, 0x5412)

_ALLOW, _ERRNO, _KILL = 0x7FFF0000, 0x50000, 0x80000000
_DENY = _ERRNO | errno.EPERM
_libc = ctypes.CDLL(None, use_errno=True)
Code = list[tuple[int, int, int, int]]


def _check(result: int, what: str) -> int:
    if result < 0:
        sys.exit(f"{what}: {os.strerror(ctypes.get_errno())}")
    return result


def _limit_files(read: list[str], write: list[str]) -> int:
    version = _check(_libc.syscall(_CREATE_RULESET, None, 0, 1), "this Linux has no Landlock")
    if version < 3:  # Before it, a file that may only be read can still be truncated.
        sys.exit("Landlock is too old here; it needs Linux 6.2")
    handled = (1 << 15) - 1
    attributes = struct.pack("QQQ", handled, 0, _SCOPE_SOCKETS_AND_SIGNALS if version >= 6 else 0)
    ruleset = _check(_libc.syscall(_CREATE_RULESET, attributes, len(attributes), 0), "Landlock")
    rights = dict.fromkeys(_SYSTEM_READ + read, _EXECUTE | _READ_FILE | _READ_DIR)
    rights |= dict.fromkeys([*write, "/dev/null"], handled & ~_MAKE_DEVICES)
    for path, allowed in rights.items():
        if os.path.exists(path):
            allowed &= handled if os.path.isdir(path) else _EXECUTE | _READ_FILE | _WRITE_FILE | _TRUNCATE
            rule = struct.pack("=Qi", allowed, os.open(path, os.O_PATH))
            _check(_libc.syscall(_ADD_RULE, ruleset, 1, rule, 0), f"Landlock on {path}")
    _check(_libc.syscall(_RESTRICT_SELF, ruleset, 0), "Landlock")
    return version


def _load(offset: int) -> Code:
    return [(0x20, 0, 0, offset)]


def _give(verdict: int) -> Code:
    return [(0x06, 0, 0, verdict)]


def _when(value: int, then: Code) -> Code:
    return [(0x15, 0, len(then), value & 0xFFFFFFFF), *then]


def _by_argument(index: int, values: tuple[int, ...], then: Code, otherwise: int, mask: int = 0xFFFFFFFF) -> Code:
    tests = [line for value in values for line in _when(value, then)]
    return [*_load(16 + 8 * index), (0x54, 0, 0, mask), *tests, *_give(otherwise)]


def _limit_calls(signals_are_scoped: bool) -> None:
    if platform.machine() not in _ARCHITECTURES:
        sys.exit(f"there is no seccomp filter for {platform.machine()}")
    architecture, column = _ARCHITECTURES[platform.machine()]
    numbers = {row[0]: int(row[column]) for row in map(str.split, _NUMBERS.split(",")) if len(row) > column}
    own = os.getpid()
    # A Unix stream socket that cannot connect reaches nobody, yet the kernel can listen on one.
    unsupported = _ERRNO | errno.EOPNOTSUPP  # ZeroMQ aborts on EPERM.
    unix_stream = _by_argument(0, (1,), _by_argument(1, (1,), _give(_ALLOW), unsupported, mask=0xF), unsupported)
    rules = dict.fromkeys(numbers, _give(_DENY)) | {"socket": unix_stream, "socketpair": unix_stream}
    # Copying a file and starting a thread make these calls and should not fail, so they do nothing and succeed.
    rules |= {name: _give(_ERRNO) for name in numbers if any(part in name for part in ("chmod", "utime", "sched_"))}
    rules["prlimit64"] = _by_argument(0, (0,), _give(_ALLOW), _DENY)
    signalling = _give(_ALLOW) if signals_are_scoped else _by_argument(0, (0, own, -own), _give(_ALLOW), _DENY)
    rules |= dict.fromkeys(_SIGNALLING, signalling)
    rules["ioctl"] = _by_argument(1, _DENIED_IOCTLS, _give(_DENY), _ALLOW)

    code = [*_load(4), (0x15, 1, 0, architecture), *_give(_KILL)]
    code += [*_load(0), (0x35, 0, 1, _FIRST_UNKNOWN_CALL), *_give(_ERRNO | errno.ENOSYS)]
    for name, rule in rules.items():
        code += _when(numbers[name], rule)
    code += _give(_ALLOW)
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in code))
    _check(_libc.prctl(22, 2, struct.pack("HP", len(code), ctypes.addressof(program)), 0, 0), "seccomp")


def main() -> None:
    rules = json.loads(sys.argv[1])
    _check(_libc.prctl(1, int(signal.SIGKILL), 0, 0, 0), "dying with the parent")
    _check(_libc.prctl(38, 1, 0, 0, 0), "no new privileges")
    version = _limit_files(rules["read"], rules["write"])
    _check(_libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)), "dropping capabilities")
    _limit_calls(signals_are_scoped=version >= 6)
    os.execv(sys.argv[2], sys.argv[2:])


if __name__ == "__main__":
    main()
