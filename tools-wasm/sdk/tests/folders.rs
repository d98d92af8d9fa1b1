//! Which file a model's path means.

use std::{fs, path::PathBuf};

use ptc_tool::{folders, testing::grant_folder};

fn granted(name: &str, writable: bool) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("folders").join(name);
    fs::remove_dir_all(&folder).ok();
    fs::create_dir_all(&folder).unwrap();
    grant_folder(&folder, writable);
    folder
}

#[test]
fn a_relative_path_must_be_in_just_one_folder() {
    let (left, right) = (granted("left", false), granted("right", false));
    fs::write(right.join("a.txt"), "").unwrap();
    assert_eq!(folders::find("./a.txt"), Ok(right.join("a.txt")));

    fs::write(left.join("a.txt"), "").unwrap();
    assert!(folders::find("a.txt").unwrap_err().to_string().contains("give the full path"));
    assert_eq!(folders::find(left.join("a.txt").to_str().unwrap()), Ok(left.join("a.txt")));
}

#[test]
fn a_path_that_leads_nowhere_lists_the_folders() {
    let folder = granted("only", false);
    for path in ["missing.txt", "../x", "/elsewhere"] {
        let error = folders::find(path).unwrap_err().to_string();
        assert!(error.ends_with(&format!("{} (read-only)", folder.display())), "{error}");
    }
}

#[test]
fn a_write_goes_to_the_writable_folder_and_leaves_no_draft() {
    let (_, out) = (granted("in", false), granted("out", true));
    folders::write("new/a.txt", b"old").unwrap();
    assert_eq!(folders::write("new/a.txt", b"new"), Ok(out.join("new/a.txt")));
    assert_eq!(fs::read(out.join("new/a.txt")).unwrap(), b"new");
    assert_eq!(fs::read_dir(out.join("new")).unwrap().count(), 1);
    assert!(folders::write("new", b"").unwrap_err().to_string().contains("is not a file"));
}
