//! Mistakes and closed pipes.

use std::process::Stdio;

use super::{Folder, succeeded};

#[test]
fn a_mistake_is_named_and_nothing_is_written() {
    let folder = Folder::with_model();
    folder.write("header.csv", "x,y\n");
    let mistakes = [
        ("train absent.csv --label y -o out", "absent.csv"),
        ("train header.csv --label y -o out", "no rows"),
        ("train penguins.csv -o out", "--label"),
        ("train penguins.csv --label specie -o out", "no column \"specie\""),
        ("train penguins.csv --label sex -o out", "no value in row 3"),
        ("train penguins.csv --label species -p max_dept=3 -o out", "max_depth"),
        ("train penguins.csv --label species -p eta -o out", "KEY=VALUE"),
        ("train penguins.csv --label species --device gpu:99 -o out", "gpu:99"),
        ("train penguins.csv --label species --early-stopping 3 -o out", "--valid"),
        ("train penguins.csv --label species -o absent/out", "absent/out"),
        ("train penguins.csv --label species -o ./penguins.csv", "also an input"),
        ("predict penguins.csv model.json -o out", "penguins.csv"),
        ("predict model.json header.csv -o out", "no column \"island\""),
        ("predict model.json penguins.csv --rounds 2..9 -o out", "2..9"),
        ("predict model.json penguins.csv --approximate -o out", "--kind contribs"),
        ("eval model.json penguins.csv --label species --metric best -o out", "best"),
    ];
    for (arguments, cause) in mistakes {
        folder.refuse(arguments, cause);
        assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 3, "{arguments}");
    }
}

#[test]
fn a_fault_in_a_late_row_leaves_the_old_results() {
    let folder = Folder::with_model();
    folder.write("rows.csv", folder.read("penguins.csv") + "Adelie,Dream,long,1,1,1,male,2008\n");
    folder.write("out.csv", "old");
    folder.refuse("predict model.json rows.csv -o out.csv", "line 346");
    assert_eq!(folder.read("out.csv"), "old");
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::with_model();
    for arguments in ["predict model.json penguins.csv", "inspect model.json", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(succeeded(output).1, "");
    }
}

/// Past `ulimit -f` the system kills a process in the middle of its write, or, if the process ignores that
/// signal, fails the write as a full disk does.
#[cfg(target_os = "linux")]
#[test]
fn a_kill_or_a_full_disk_while_saving_leaves_the_old_file_whole() {
    use std::os::unix::process::ExitStatusExt;
    let folder = Folder::with_model();
    let saves = [
        "train penguins.csv --label species --rounds 3 -o old.json",
        "train penguins.csv --label species --rounds 3 --checkpoint old.json --checkpoint-every 3 -o new.json",
        "convert model.json old.json",
        "refit model.json penguins.csv --label species -o old.json",
        "predict model.json penguins.csv -o old.json",
    ];
    folder.write("old.json", "old");
    for kibibytes in [0, 1, 4] {
        for arguments in saves {
            let files = std::fs::read_dir(&folder.0).unwrap().count();
            super::refused(
                folder.after(&format!("trap '' XFSZ; ulimit -f {kibibytes}"), arguments),
                "old.json",
            );
            assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), files, "{arguments} left a draft");
            let killed = folder.after(&format!("ulimit -c 0 -f {kibibytes}"), arguments);
            assert!(killed.status.signal().is_some(), "{arguments}: {}", killed.status);
            assert_eq!(folder.read("old.json"), "old", "{arguments}");
        }
    }
    folder.run(saves[0]);
    assert_eq!(folder.read("old.json"), folder.read("model.json"));
}
