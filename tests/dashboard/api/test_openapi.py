import subprocess
import sys


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(site, client, tmp_path):
    run = client.ask("reporter", "```python\nopen('/output/a', 'w').write('1')\n```")
    client.decide(client.next_approval(run))
    client.ended(run)
    approval = client.next_approval(client.ask("reporter", "```python\nprint(1)\n```"))
    real = {"run_id": run, "approval_id": approval["id"], "artifact_id": client.artifacts(run)[0]["id"]}

    # Once with generated ids, and once with ids that get past the first look-up.
    for ids in ({}, real):
        parameters = "".join(f'"path.{name}" = "{value}"\n' for name, value in ids.items())
        (tmp_path / "schemathesis.toml").write_text(f"[parameters]\n{parameters}")
        command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
        options = {
            "--header": f"Authorization: Bearer {client.token}",
            "--checks": "not_a_server_error,status_code_conformance,response_schema_conformance",
            "--phases": "coverage,fuzzing",
            "--max-examples": "15",
            "--seed": "1",
        }
        arguments = [f"{site.url}/api/v1/openapi.json", *(part for pair in options.items() for part in pair)]
        done = subprocess.run(command + arguments, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in site.logs
