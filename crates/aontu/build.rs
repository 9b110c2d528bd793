//! Links the executables statically and at a fixed address on GNU/Linux. The dynamic loader would cost a cold `vet`
//! more than all of its own work, and so would relocating the tables of every verb.
//!
//! `-C target-feature=+crt-static` in a Cargo configuration cannot do this: `cargo install` does not read a
//! package's configuration, and the flag breaks procedural macros unless every build names its target.
//! Set `AONTU_DYNAMIC=1` to link in the usual way.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The standard library asks for these shared libraries. Linker scripts of the same names, found first,
/// stand the static ones in for them.
const STAND_INS: [(&str, &str); 7] = [
    ("libc.so", "GROUP(-l:libc.a -l:libgcc_eh.a -l:libgcc.a)"),
    ("libgcc_s.so", "GROUP(-l:libgcc_eh.a -l:libgcc.a)"),
    ("libdl.so", "INPUT(-l:libdl.a)"),
    ("libm.so", "INPUT(-l:libm.a)"),
    ("libpthread.so", "INPUT(-l:libpthread.a)"),
    ("librt.so", "INPUT(-l:librt.a)"),
    ("libutil.so", "INPUT(-l:libutil.a)"),
];

/// It needs what a faulty link breaks first: threads and unwinding.
const PROBE: &str = "fn main() {
    assert!(std::thread::spawn(|| std::panic::resume_unwind(Box::new(()))).join().is_err());
    println!();
}";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=layout.txt");
    println!("cargo::rerun-if-env-changed=AONTU_DYNAMIC");
    let variable = |name| env::var(name).unwrap_or_default();
    let native = variable("TARGET") == variable("HOST") && variable("TARGET").ends_with("-linux-gnu");
    // A custom linker, a sanitiser or a chosen C runtime is the builder's own arrangement.
    let flags = variable("CARGO_ENCODED_RUSTFLAGS");
    let arranged = !variable("RUSTC_LINKER").is_empty()
        || ["link", "sanitizer", "crt-static"].iter().any(|flag| flags.contains(flag));
    let has_executable = !variable("CARGO_FEATURE_CLI").is_empty();
    if !has_executable || !native || arranged || !variable("AONTU_DYNAMIC").is_empty() {
        return Ok(());
    }

    let folder = PathBuf::from(variable("OUT_DIR"));
    for (name, script) in STAND_INS {
        fs::write(folder.join(name), script)?;
    }
    fs::write(folder.join("probe.rs"), PROBE)?;
    let search = format!("-L{}", folder.display());
    let script = folder.join("layout.ld");
    fs::write(&script, layout())?;
    let script = format!("-Wl,-T,{}", script.display());
    // Not every linker reads the script, and a system may have no static C library at all. Matching its
    // names takes time that a debug build should not spend.
    let laid_out = ["-static", "-no-pie", &search, &script];
    let mut tried =
        [&laid_out[..], &laid_out[..3]].into_iter().skip(usize::from(variable("PROFILE") != "release"));
    let working = tried.find(|arguments| runs(&folder, arguments));
    for argument in working.unwrap_or_default() {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// A linker script. A cold start is mostly page faults, so the code that it runs is put side by side.
fn layout() -> String {
    let mut sections = String::from("*(.text.startup*)\n");
    // One rule for each paragraph: with a rule for each name, linking takes minutes.
    for paragraph in include_str!("layout.txt").split("\n\n") {
        // A generic function has a copy in every crate that uses it, so a paragraph first names its files.
        let Some((owner, names)) = paragraph.split_once('\n') else { continue };
        let names = names.lines();
        if owner == "libc" {
            sections.extend(names.map(|object| format!("*libc.a:{object}(.text*)\n")));
        } else {
            let names: String = names.map(|name| format!(" .text.{name}* .text.unlikely.{name}*")).collect();
            sections += &format!("{owner}({names})\n");
        }
    }
    format!("SECTIONS {{ .text.start : {{\n{sections}}} }} INSERT BEFORE .text;\n")
}

/// Whether a program linked with these arguments builds and runs here.
fn runs(folder: &Path, arguments: &[&str]) -> bool {
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    rustc.arg(folder.join("probe.rs")).arg("--out-dir").arg(folder);
    rustc.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    succeeds(&mut rustc) && succeeds(&mut Command::new(folder.join("probe")))
}
