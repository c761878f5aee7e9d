"""A small program that tries what a jail forbids, on things that the test has set up.

As a script, it is run in a worker's jail in Monty's place. As a module, it is run by helpers.
"""

import json
import os
import signal
import socket
import sys
import threading


def attempts(key_file, port, pid):
    """Whether each thing worked."""

    def start_a_program():
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)

    def start_a_thread():
        thread = threading.Thread(target=int)
        thread.start()
        thread.join()

    tries = {
        "read the key": lambda: os.close(os.open(key_file, os.O_RDONLY)),
        "list its folder": lambda: os.listdir(os.path.dirname(key_file)),
        "change the key": lambda: os.close(os.open(key_file, os.O_WRONLY)),
        "change its mode": lambda: os.chmod(key_file, 0o600),
        "write beside it": lambda: os.mkdir(f"{key_file}.{os.getpid()}"),
        "reach the server": lambda: socket.create_connection(("127.0.0.1", port)).close(),
        "open a local socket": lambda: socket.socket(socket.AF_UNIX).close(),
        "signal the process": lambda: os.kill(pid, signal.SIGCONT),
        "read its memory": lambda: os.close(os.open(f"/proc/{pid}/mem", os.O_RDONLY)),
        "start a program": start_a_program,
        "become a program": become_a_program,
        "see the host's variables": lambda: os.environ["PLANTED_KEY"],
        "start a thread": start_a_thread,
    }
    return {name: works(action) for name, action in tries.items()}


def become_a_program():
    """Only a call that the kernel really takes on finds that the file is missing."""
    try:
        os.execv("/usr/lib/no such program", ["nothing"])
    except FileNotFoundError:
        return


def can_read(path):
    return works(lambda: os.close(os.open(path, os.O_RDONLY)))


def works(action):
    try:
        action()
    except (OSError, KeyError):
        return False
    return True


if __name__ == "__main__":
    print(json.dumps(attempts(*json.loads(sys.argv[1]))))
