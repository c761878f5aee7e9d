"""The system calls that a jailed process may make, with their numbers on x86_64 and on aarch64."""

Numbers = dict[str, tuple[int, int | None]]

FOR_ALL: Numbers = {
    # Open descriptors
    "read": (0, 63), "readv": (19, 65), "pread64": (17, 67),
    "pwrite64": (18, 68), "lseek": (8, 62), "close": (3, 57), "dup": (32, 23), "dup2": (33, None),
    "dup3": (292, 24), "fstat": (5, 80), "getdents64": (217, 61), "poll": (7, None), "ppoll": (271, 73),
    # Paths, which Landlock guards
    "access": (21, None), "faccessat": (269, 48), "faccessat2": (439, 439), "stat": (4, None),
    "lstat": (6, None), "newfstatat": (262, 79), "statx": (332, 291), "readlink": (89, None),
    "readlinkat": (267, 78), "getcwd": (79, 17),
    # Memory
    "brk": (12, 214), "mmap": (9, 222), "munmap": (11, 215), "mremap": (25, 216), "mprotect": (10, 226),
    "madvise": (28, 233), "membarrier": (324, 283),
    # Threads
    "futex": (202, 98), "rseq": (334, 293), "set_robust_list": (273, 99), "set_tid_address": (218, 96),
    "sched_yield": (24, 124), "sched_getaffinity": (204, 123), "getcpu": (309, 168),
    "arch_prctl": (158, None), "exit": (60, 93), "exit_group": (231, 94),
    # The process's own signals
    "rt_sigaction": (13, 134), "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139),
    "sigaltstack": (131, 132), "restart_syscall": (219, 128),
    # Time
    "clock_gettime": (228, 113), "clock_getres": (229, 114), "clock_nanosleep": (230, 115),
    "nanosleep": (35, 101), "gettimeofday": (96, 169), "time": (201, None),
    # Facts about itself
    "getpid": (39, 172), "gettid": (186, 178), "getuid": (102, 174), "geteuid": (107, 175),
    "getgid": (104, 176), "getegid": (108, 177), "getrandom": (318, 278), "getrusage": (98, 165),
    "uname": (63, 160), "sysinfo": (99, 179),
}  # fmt: skip

# A helper also has a socket to the host, a CPU timer and a scratch folder.
FOR_HELPERS: Numbers = {
    "write": (1, 64), "writev": (20, 66),
    "recvmsg": (47, 212), "recvfrom": (45, 207), "sendto": (44, 206), "getsockname": (51, 204),
    "getsockopt": (55, 209), "setitimer": (38, 103), "mkdir": (83, None), "mkdirat": (258, 34),
    "rmdir": (84, None), "unlink": (87, None), "unlinkat": (263, 35), "rename": (82, None),
    "renameat": (264, 38), "ftruncate": (77, 46), "fsync": (74, 82), "fdatasync": (75, 83),
    "sendfile": (40, 71), "statfs": (137, 43), "fstatfs": (138, 44),
}  # fmt: skip

# Allowed only with certain arguments.
CONDITIONAL: Numbers = {
    "execve": (59, 221), "clone": (56, 220), "open": (2, None), "openat": (257, 56), "fcntl": (72, 25),
    "write": (1, 64),
    "ioctl": (16, 29), "prctl": (157, 167), "prlimit64": (302, 261), "kill": (62, 129), "tgkill": (234, 131),
}  # fmt: skip
