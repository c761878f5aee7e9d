"""What agents may reach, and the limits on what people send."""

import os
import re
import secrets
from pathlib import Path

from cryptography.fernet import Fernet

from dashboard.settings.environment import (
    DATA_DIR,
    KEYS_DIR,
    env,
    hosts,
    json_object,
    key_file,
    listed,
    whole_number,
)

CODEACT_DATA_DIR = DATA_DIR
CODEACT_ENCRYPTION_KEYS = listed("CODEACT_ENCRYPTION_KEYS") or key_file(
    "encryption.keys", lambda: Fernet.generate_key().decode()
)
CODEACT_ENCRYPTION_KEYS_FILE = None if listed("CODEACT_ENCRYPTION_KEYS") else KEYS_DIR / "encryption.keys"
CODEACT_PROOF_KEYS = listed("CODEACT_PROOF_KEYS") or key_file("proof.keys", secrets.token_hex)

CODEACT_TOOL_MODULES = listed("CODEACT_TOOL_MODULES")
CODEACT_MOUNT_ROOTS = [
    Path(root.strip()).expanduser().resolve()
    for root in re.split(f"[,{os.pathsep}]", env.str("CODEACT_MOUNT_ROOTS", ""))
    if root.strip()
] or [DATA_DIR / "mounts"]
# Private hosts, addresses or networks that HTTP and MCP tools may reach.
CODEACT_PRIVATE_HOSTS = hosts("CODEACT_PRIVATE_HOSTS")
# Hosts besides loopback that a connection may reach over plain http.
CODEACT_PLAIN_HTTP_HOSTS = hosts("CODEACT_PLAIN_HTTP_HOSTS")
# MCP servers started over stdio, as a JSON object of names to argument lists.
CODEACT_MCP_COMMANDS = json_object("CODEACT_MCP_COMMANDS")

CODEACT_MAX_PROMPT_CHARS = 200_000
CODEACT_MAX_UPLOAD_FILES = 20
CODEACT_MAX_UPLOAD_BYTES = whole_number("CODEACT_MAX_UPLOAD_MB", 100) * 1024 * 1024
CODEACT_MAX_ACTIVE_RUNS = whole_number("CODEACT_MAX_ACTIVE_RUNS", 256)
# What sandboxes and helper processes may hold together. 0: half of the machine's or the cgroup's memory.
CODEACT_SANDBOX_MEMORY_BYTES = whole_number("CODEACT_SANDBOX_MEMORY_MB", 0, least=0) * 1024 * 1024
CODEACT_RETENTION_DAYS = whole_number("CODEACT_RETENTION_DAYS", 0, least=0)
# How long an MCP call waits before it answers "waiting". Clients commonly give up after 30 or 60 seconds.
CODEACT_MCP_WAIT_SECONDS = whole_number("CODEACT_MCP_WAIT_SECONDS", 20)
