"""Every scenario that the official suite requires of a server, and its other ones for the transport."""

import subprocess

import pytest
from conftest import HERE, Stage

UNSCORED = {
    "2025-11-25": ["server-session-lifecycle", "server-sse-polling"],
    "2026-07-28": ["http-header-validation", "http-custom-header-server-validation"],
}


@pytest.mark.parametrize("revision", UNSCORED)
@pytest.mark.parametrize("upstream", ["legacy", "modern"])
def test_conformance(stage: Stage, revision: str, upstream: str) -> None:
    fixtures = stage.spawn("node", HERE / "fixtures.js", f"--{upstream}")
    assert fixtures.stdout
    stage.import_tools({"fixtures": {"url": fixtures.stdout.readline().strip()}}, "resources: string, prompts: string")
    stage.write("session.json", {})
    gateway = stage.gateway("--session", "session.json")
    suite = [str(HERE / "node_modules/.bin/conformance"), "server", "--url", gateway.url, "--timeout", "10000"]
    suite += ["--expected-failures", str(HERE / "expected-failures" / f"{revision}-to-{upstream}.yaml")]
    runs = [["--requirements", revision]]
    runs += [["--spec-version", revision, "--scenario", scenario] for scenario in UNSCORED[revision]]
    assert [run for run in runs if subprocess.run(suite + run, cwd=stage.folder, check=False).returncode] == []
