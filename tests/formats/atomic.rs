//! A file is replaced whole, or not at all.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use feedforward::prelude::*;

use crate::common::*;

fn network(units: usize) -> Network {
    Network::from_layers([layer(units, units, Activation::Relu)]).unwrap()
}

/// A limit on the size of files stands in for a full disk. Its signal, unless ignored, is a crash.
#[test]
fn a_full_disk_or_a_crash_leaves_the_old_file() {
    if let Some(path) = std::env::var_os("SAVE_UNDER_LIMIT") {
        return assert_refused(network(200).save(path), "too large");
    }
    let (folder, path) = scratch();
    network(2).save(&path).unwrap();
    for (trap, survives) in [("trap '' XFSZ;", true), ("", false)] {
        let script =
            format!(r#"{trap} ulimit -c 0; ulimit -f 16; exec "$0" a_full_disk_or_a_crash"#);
        let mut child = Command::new("sh");
        child.arg("-c").arg(script).arg(std::env::current_exe().unwrap());
        let output = child.env("SAVE_UNDER_LIMIT", &path).output().unwrap();
        assert_eq!(output.status.code(), survives.then_some(0), "{output:?}");
        assert_eq!(Network::load(&path).unwrap(), network(2));
        // Only a crash leaves its draft behind.
        assert_eq!(fs::read_dir(&folder).unwrap().count(), if survives { 1 } else { 2 });
    }
}

#[test]
fn permissions_and_links_are_as_after_a_plain_write() {
    let (folder, path) = scratch();
    let (plain, link) = (folder.path().join("plain"), folder.path().join("link"));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    network(2).save(&path).unwrap();
    assert_eq!(mode(&path), mode(&plain));

    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    symlink(&path, &link).unwrap();
    network(3).save(&link).unwrap();
    assert!(link.is_symlink());
    assert_eq!((Network::load(&path).unwrap(), mode(&path)), (network(3), 0o640));

    let (early, circle) = (folder.path().join("early"), folder.path().join("circle"));
    symlink("later", &early).unwrap();
    network(2).save(&early).unwrap();
    assert!(early.is_symlink() && folder.path().join("later").is_file());
    symlink("circle", &circle).unwrap();
    assert_refused(network(2).save(circle), "in a circle");

    fs::set_permissions(&path, Permissions::from_mode(0o440)).unwrap();
    assert_refused(network(2).save(&path), "may be written");
    assert_refused(network(2).save(folder.path()), "not a regular file");
}
