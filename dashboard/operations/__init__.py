"""Running an installation: start-up, logs, metrics, traces and the doctor."""
