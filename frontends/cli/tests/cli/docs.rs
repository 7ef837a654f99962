//! The shell examples of the manual.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use super::{BINARY, Folder, root, succeeded};

/// A folder that has the examples, as the root of a checkout does.
fn checkout() -> Folder {
    let folder = Folder::new();
    std::os::unix::fs::symlink(root().join("examples"), folder.path("examples")).unwrap();
    folder
}

/// Runs the `$` lines of a page's `console` blocks in order. Each other line
/// of a block must be a line of that command's output, where `…` stands for any rest of a line.
fn run_examples(page: &str) {
    let folder = checkout();
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let text = std::fs::read_to_string(root().join("docs").join(page)).unwrap().replace("\\\n", "");
    let blocks: Vec<_> =
        text.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(!blocks.is_empty());
    for example in blocks.iter().flat_map(|block| block.split("\n$ ").skip(1)) {
        let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
        let mut shell = Command::new("bash");
        shell.current_dir(&folder.0).env("PATH", &path).args(["-o", "pipefail", "-c", command]);
        let (results, messages) = succeeded(shell.output().unwrap());
        let output = messages + &results;
        for line in shown.lines() {
            let matches =
                |real: &str| line.strip_suffix('…').map_or(real == line, |start| real.starts_with(start));
            assert!(output.lines().any(matches), "{command}\nprinted\n{output}\nwithout\n{line}");
        }
    }
}

#[test]
fn the_examples_of_getting_started_print_what_it_shows() {
    run_examples("getting-started.md");
}

#[test]
fn the_examples_of_the_command_line_page_print_what_it_shows() {
    run_examples("command-line.md");
}

#[test]
fn the_first_command_of_the_readme_trains_a_model() {
    let (folder, readme) = (checkout(), std::fs::read_to_string(root().join("README.md")).unwrap());
    folder.run(readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap());
    assert_eq!(folder.model("penguins.json").outputs(), 3);
}
