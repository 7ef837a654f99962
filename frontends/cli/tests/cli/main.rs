//! The `clboost` binary, run as a user runs it.

mod docs;
mod faults;
mod limits;
mod models;
mod predict;
mod train;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use clboost::Model;
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_clboost");

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A scratch folder that holds `penguins.csv`, in which commands run.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        std::fs::copy(root().join("examples/data/penguins.csv"), folder.path("penguins.csv")).unwrap();
        folder
    }

    /// With `model.json`, which tells the species after three rounds.
    fn with_model() -> Self {
        let folder = Self::new();
        folder.run("train penguins.csv --label species --rounds 3 -o model.json");
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn model(&self, name: &str) -> Model {
        Model::load(self.path(name)).unwrap()
    }

    /// The command with these arguments, which are separated by spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }

    /// The same, run by `bash` after some commands of its own, such as `ulimit`.
    #[cfg(target_os = "linux")]
    fn after(&self, preparation: &str, arguments: &str) -> Output {
        let script = format!("{preparation}; exec \"$0\" {arguments}");
        Command::new("bash").current_dir(&self.0).args(["-c", &script, BINARY]).output().unwrap()
    }

    /// The standard output and standard error of a command that must succeed.
    #[track_caller]
    fn run(&self, arguments: &str) -> (String, String) {
        succeeded(self.command(arguments).output().unwrap())
    }

    /// Checks that a command fails with no result, and with a message that has this in it.
    #[track_caller]
    fn refuse(&self, arguments: &str, cause: &str) {
        refused(self.command(arguments).output().unwrap(), cause);
    }
}

#[track_caller]
fn refused(output: Output, cause: &str) {
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(matches!(output.status.code(), Some(1 | 2)), "{cause}: {}: {message}", output.status);
    assert!(message.contains(cause) && output.stdout.is_empty(), "{cause}: {message}");
}

#[track_caller]
fn succeeded(output: Output) -> (String, String) {
    let [results, messages] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{}: {messages}", output.status);
    (results, messages)
}

/// The header of CSV with no quotes in it, and its rows without their first `skip` fields.
fn numbers(csv: &str, skip: usize) -> (&str, Vec<Vec<f32>>) {
    let (header, rows) = csv.split_once('\n').unwrap();
    let row = |line: &str| line.split(',').skip(skip).map(|field| field.parse().unwrap()).collect();
    (header, rows.lines().map(row).collect())
}

/// Rows of a noisy function of two columns; the noise depends on `seed`.
fn noisy(rows: u64, seed: u64) -> String {
    let row = |at: u64| {
        let random =
            (at + seed * rows).wrapping_mul(0x9e37_79b9_7f4a_7c15).swap_bytes().wrapping_mul(0x2545_f491)
                >> 32;
        let (a, b) = (random % 101, random / 101 % 7);
        format!("{a},kind{b},{}.5\n", a + 10 * b + random / 1000 % 60)
    };
    "a,b,y\n".to_owned() + &(0..rows).map(row).collect::<String>()
}
