//! Building aontu and the Rust peers, and finding the other peers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::value::RawValue;

use crate::Outcome;
use crate::inputs::Files;
use crate::timing::Job;

pub struct Programs {
    pub aontu: PathBuf,
    pub empty: PathBuf,
    jsonschema: PathBuf,
    /// Each of these is left out, with a remark, if it is not installed.
    ajv: Option<(PathBuf, PathBuf)>,
    blaze: Option<PathBuf>,
    pub cue: Option<PathBuf>,
    pub reference: Option<PathBuf>,
}

/// The folder of this package.
pub fn home() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

impl Programs {
    pub fn find(aontu: Option<PathBuf>) -> Outcome<Programs> {
        let aontu = match aontu {
            Some(aontu) => aontu.canonicalize()?,
            None => build(&home().join(".."), "aontu", "release")?,
        };
        let node = home().join("peers/node");
        let ajv = on_path("node").zip(node.join("node_modules/ajv").exists().then(|| node.join("ajv.js")));
        let reference = Some(node.join("node_modules/.bin/aontu")).filter(|reference| runs(reference));
        // The executable itself, since the package's launcher would start Node.js first.
        let (system, processor) = (env::consts::OS, env::consts::ARCH.replace("aarch64", "arm64"));
        let name = format!("jsonschema-{}-{processor}", system.replace("macos", "darwin"));
        let releases = node.join("node_modules/@sourcemeta/jsonschema/build/github-releases");
        let (blaze, cue) = (Some(releases.join(name)).filter(|blaze| runs(blaze)), on_path("cue"));
        for (is_found, remedy) in [
            (ajv.is_some(), "Ajv: run `npm install` in bench/peers/node"),
            (blaze.is_some(), "Blaze: run `npm install` in bench/peers/node"),
            (
                reference.is_some(),
                "the reference engine: run `npm install` in bench/peers/node, on a Node.js that it supports",
            ),
            (cue.is_some(), "CUE: put `cue` on the PATH"),
        ] {
            if !is_found {
                eprintln!("left out {remedy}");
            }
        }
        let (empty, jsonschema) =
            (build(home(), "empty", "release")?, build(home(), "jsonschema-peer", "peer")?);
        Ok(Programs { aontu, empty, jsonschema, ajv, blaze, cue, reference })
    }

    /// `aontu vet`, with the call's own `tool` picking the schema.
    pub fn vet_by_tool(&self, files: &Files, data: &Path) -> Job {
        Job::new("aontu", &self.aontu)
            .args(["vet", "--at", "$.guard", "--by", "tool"])
            .args([&files.aontu, data])
    }

    /// The jsonschema crate, and Ajv. `mode` is `count` or `lines` for a stream, or else one schema's name.
    pub fn json_schema_peers(&self, files: &Files, data: &Path, mode: &str) -> Vec<Job> {
        let ajv = self.ajv.iter().map(|(node, script)| Job::new("Ajv", node).args([script]));
        let peers = [Job::new("jsonschema", &self.jsonschema)].into_iter().chain(ajv);
        peers.map(|job| job.args([&files.json_schema, data]).args([mode])).collect()
    }

    /// Blaze's command line, in its fast mode. It cannot pick a schema by name, so it gets a file with just the one
    /// tool, or with them all under `anyOf`.
    pub fn blaze(&self, files: &Files, tool: Option<&str>, data: &Path) -> Outcome<Option<Job>> {
        let Some(blaze) = &self.blaze else { return Ok(None) };
        let text = fs::read_to_string(&files.json_schema)?;
        let by_tool: BTreeMap<&str, &RawValue> = serde_json::from_str(&text)?;
        let chosen = by_tool.iter().filter(|(name, _)| tool.is_none_or(|tool| tool == **name));
        let choices = Vec::from_iter(chosen.map(|(_, schema)| schema.get())).join(",");
        let schema = files.json_schema.with_extension(format!("{}.json", tool.unwrap_or("all")));
        let draft = "https://json-schema.org/draft/2020-12/schema";
        fs::write(&schema, format!(r#"{{"$schema":"{draft}","anyOf":[{choices}]}}"#))?;
        Ok(Some(
            Job::new("Blaze", blaze).args(["validate", "--fast"]).args([&schema, data]).refusing_with(&[2]),
        ))
    }

    /// One call against one tool: aontu first, and then every peer.
    pub fn single_checks(&self, files: &Files, tool: &str, call: &Path) -> Outcome<Vec<Job>> {
        let vet = |name, program| {
            Job::new(name, program)
                .args(["vet", "--at", &format!("$.guard.{tool}")])
                .args([&files.aontu, call])
        };
        let cue = |cue| {
            Job::new("cue vet", cue)
                .args(["vet", "-c", "-d", &format!("#guard.{tool}")])
                .args([&files.cue, call])
        };
        let mut jobs = vec![vet("aontu", &self.aontu)];
        jobs.extend(self.json_schema_peers(files, call, tool));
        jobs.extend(self.blaze(files, Some(tool), call)?);
        jobs.extend(self.cue.as_deref().map(cue));
        jobs.extend(self.reference.as_ref().map(|reference| vet("reference engine", reference)));
        Ok(jobs)
    }
}

pub fn build(workspace: &Path, package: &str, profile: &str) -> Outcome<PathBuf> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(workspace).args([
        "build",
        "--quiet",
        "--target-dir",
        "target",
        "--profile",
        profile,
        "--package",
        package,
    ]);
    if !cargo.status()?.success() {
        return Err(format!("{package} does not build").into());
    }
    Ok(workspace.join("target").join(profile).join(package))
}

pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|program| program.is_file())
}

fn runs(program: &Path) -> bool {
    Command::new(program)
        .arg("--version")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .is_ok_and(|status| status.success())
}
