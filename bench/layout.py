"""Writes crates/aontu/layout.txt: the functions that a cold `vet`, `guard` or `hook` runs, to link side by side.

    CARGO_PROFILE_RELEASE_STRIP=false cargo build --release
    (cd bench && cargo run --release -- --quick --aontu ../target/release/aontu cold doors commands)
    python3 bench/layout.py target/release/aontu

It needs valgrind. A name that has gone stale does no harm, and a function that is left out costs at most a page fault.
"""

import itertools
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INPUTS = ROOT / "bench/target/inputs"
EXAMPLE = ROOT / "use-cases/agent-tools"
# A longer name is cut, and stands for all that start so.
LONGEST = 72


def functions_run(aontu: str, arguments: list[str | Path], stdin: Path | None) -> set[str]:
    with tempfile.NamedTemporaryFile() as profile:
        options = ["--tool=callgrind", "--demangle=no", "--separate-recs=1", f"--callgrind-out-file={profile.name}"]
        text = stdin.read_bytes() if stdin else b""
        subprocess.run(["valgrind", *options, aontu, *arguments], input=text, capture_output=True, check=False)
        return set(re.findall(r"^c?fn=\(\d+\) (\S+)$", Path(profile.name).read_text(), re.MULTILINE))


def defined(archives: list[Path]) -> dict[str, set[str]]:
    """The objects that hold each function. An inline or generic one has a copy in each crate that uses it."""
    symbols = subprocess.run(["nm", "-A", *archives], capture_output=True, text=True, check=False).stdout
    members = defaultdict[str, set[str]](set)
    for member, name in re.findall(r":([^:]+\.o):\w+ [TtWi] (\S+)", symbols):
        members[name].add(member)
    return members


def aliases(aontu: str) -> dict[str, list[str]]:
    """All the names of each function. Equal ones are merged, and any of their names may be the section's."""
    at, names = defaultdict[str, list[str]](list), dict[str, list[str]]()
    for address, name in re.findall(r"(\w+) [Tt] (_[ZR]\S+)", subprocess.check_output(["nm", aontu], text=True)):
        at[address].append(name)
        names[name] = at[address]
    return names


def entries(name: str, c_library: dict[str, set[str]], crates: dict[str, set[str]]) -> set[tuple[str, str]]:
    """The files to look in, and what to take from them."""
    if name in c_library:
        # It has one section for each object. Which form of a string function runs depends on the processor.
        return {("libc", re.sub(r"-(avx|evex|sse).*", "-[ae]*.o", member)) for member in c_library[name]}
    owners = [re.search(r"(\.\w+\.)\w+-cgu", member) for member in crates.get(name, [""])]
    # Without the hashes, which differ from build to build.
    name = re.sub(r"17h[0-9a-f]{16}E.*|\.(llvm|part|constprop|isra|cold).*", "", name)
    return {(f"*{crate[1]}*" if crate else "*", re.sub(r"Cs[0-9A-Za-z]+_", "Cs*_", name)[:LONGEST]) for crate in owners}


def main(aontu: str) -> None:
    vet: list[str | Path] = ["vet", "--by", "tool", "--at", "$.guard"]
    doors, project = INPUTS / "doors", INPUTS / "commands"
    door: list[str | Path] = [doors / "guard.aon", "--session", doors / "session.json", "--state", doors / "state"]
    event = max((project / ".aontu").glob("*.json"), key=lambda file: file.stat().st_size)
    runs: list[tuple[list[str | Path], Path | None]] = [
        ([*vet, EXAMPLE / "guard.aon", EXAMPLE / "data/call-search-ok.json"], None),
        ([*vet, INPUTS / "mixed.aon", INPUTS / "call.json"], None),
        (["guard", *door], doors / "guard, allowed and counted"),
        (["hook", *door], doors / "hook, allowed and counted"),
        ([*vet, EXAMPLE / "guard.aon", EXAMPLE / "data/call-http-bad.json"], None),
        (["guard", *door], doors / "guard, refused"),
        (["hook", project / ".aontu/claude-code.aon", "--project", project], event),
    ]
    c_library = defined([Path(subprocess.check_output(["cc", "-print-file-name=libc.a"], text=True).strip())])
    crates = defined(list(Path(aontu).parent.glob("deps/*.rlib")))
    merged = aliases(aontu)
    listed, paragraphs = set[tuple[str, str]](), list[str]()
    for arguments, stdin in runs:
        names = (name for name in functions_run(aontu, arguments, stdin) if re.fullmatch(r"[A-Za-z_][\w$.]*", name))
        all_names = (alias for name in names for alias in merged.get(name, [name]))
        new = {entry for name in all_names for entry in entries(name, c_library, crates)} - listed
        for files, group in itertools.groupby(sorted(new), key=lambda entry: entry[0]):
            paragraphs.append("".join(f"{line}\n" for line in [files, *(name for _, name in group)]))
        listed |= new
    (ROOT / "crates/aontu/layout.txt").write_text("\n".join(paragraphs))


if __name__ == "__main__":
    main(sys.argv[1])
