//! Asks the linker for a smaller program, which starts sooner and maps less memory.

use std::{env, fs, path::PathBuf, process::Command};

/// The first needs glibc 2.36, and the second lld, gold or mold.
const FLAGS: [&str; 2] = ["-Wl,-z,pack-relative-relocs", "-Wl,--icf=all"];

fn main() {
    println!("cargo::rerun-if-changed=host/build.rs");
    if env::var("HOST") == env::var("TARGET") {
        for flag in FLAGS.into_iter().filter(|flag| works(flag) == Some(true)) {
            println!("cargo::rustc-link-arg-bins={flag}");
        }
    }
}

/// Whether an empty program links with `flag`, as ours would be linked, and then runs.
fn works(flag: &str) -> Option<bool> {
    let program = PathBuf::from(env::var_os("OUT_DIR")?).join("empty");
    let source = program.with_extension("rs");
    fs::write(&source, "fn main() {}").ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.arg(source).arg("-o").arg(&program).arg(format!("-Clink-arg={flag}"));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|ran| ran.status.success());
    Some(succeeds(&mut rustc) && succeeds(&mut Command::new(program)))
}
