//! The templates and SDKs that this program carries.

use std::{fs, io, path::Path};

use super::Language;

/// Paths and contents.
type Files = &'static [(&'static str, &'static str)];

/// Embeds files from one folder of the package. `as` gives a file another name in a project.
macro_rules! embed {
    ($folder:literal: $($path:literal $(as $name:literal)?),* $(,)?) => {
        &[$((
            [$($name,)? $path][0],
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $path)),
        )),*]
    };
}

/// An archive, since `cargo package` leaves out any folder that has a `Cargo.toml`.
const RUST_SDK: &[u8] = include_bytes!("../../assets/rust-sdk.tar");

const PYTHON_SDK: Files = embed!("tools-wasm/sdk-python/ptc_tool":
    "__init__.py", "_component.py", "_errors.py", "_registry.py", "_shapes.py", "_wasi_http.py",
    "http.py", "needs.py", "testing.py", "wit/world.wit",
);

const JS_SDK: Files = embed!("tools-wasm/sdk-js/ptc-tool":
    "component.js", "engine.js", "folders.js", "index.js", "json.js", "registry.js", "testing.js",
    "wit/world.wit",
);

const TOOL_WIT: Files = embed!("wit": "tool.wit" as "wit/deps/tool.wit");

pub(super) const README: &str = include_str!("../../assets/templates/README.md");

pub(super) fn template(language: Language) -> Files {
    match language {
        Language::Rust => embed!("host/assets/templates/rust":
            "manifest.toml" as "Cargo.toml", "gitignore" as ".gitignore", "lib.rs" as "src/lib.rs",
        ),
        Language::Python => embed!("host/assets/templates/python":
            "gitignore" as ".gitignore", "plugin.py", "test_plugin.py",
        ),
        Language::Js => embed!("host/assets/templates/js":
            "gitignore" as ".gitignore", "package.json", "plugin.js", "plugin.test.js",
        ),
    }
}

pub(super) fn write_sdk(language: Language, folder: &Path) -> io::Result<()> {
    let sources = match language {
        Language::Rust => {
            // With the archive's own times, cargo would take an updated SDK for the old one.
            let mut archive = tar::Archive::new(RUST_SDK);
            archive.set_preserve_mtime(false);
            return archive.unpack(folder);
        }
        Language::Python => PYTHON_SDK,
        Language::Js => JS_SDK,
    };
    sources.iter().chain(TOOL_WIT).try_for_each(|(path, text)| write(&folder.join(path), text))
}

pub(super) fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, text)
}
