//! The `clboost` command. Results go to standard output or a file, and all else to standard error.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;
mod checkpoint;
mod commands;
mod data;
mod output;
mod progress;
mod settings;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clboost::{Error, Result};

use commands::{convert, devices, eval, inspect, predict, refit, train};

/// Gradient-boosted trees on any GPU
#[derive(Parser)]
#[command(name = "clboost", version)]
#[command(after_help = "Examples:
  clboost train penguins.csv --label species -o penguins.json
  clboost predict penguins.json new.csv -o predictions.csv
  clboost inspect penguins.json --plot importance -o importance.svg

`clboost COMMAND --help` has more.")]
enum Command {
    Devices(devices::Args),
    Train(Box<train::Args>),
    Predict(Box<predict::Args>),
    Eval(Box<eval::Args>),
    Inspect(inspect::Args),
    Convert(convert::Args),
    Refit(Box<refit::Args>),
    /// Print a script that completes these commands in a shell
    #[command(after_help = "Example:\n  source <(clboost completions bash)")]
    Completions {
        /// The shell that will run the script
        shell: clap_complete::Shell,
    },
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Devices(args) => devices::run(&args),
        Command::Train(args) => train::run(&args),
        Command::Predict(args) => predict::run(&args),
        Command::Eval(args) => eval::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Convert(args) => convert::run(&args),
        Command::Refit(args) => refit::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "clboost", &mut script);
            output::write(None, |out| out.put(&script))
        }
    }
}

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    allocator::fit_to_cap();
    match run(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has all that it wants.
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            output::say(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_shows_examples_that_it_accepts() {
        let root = Command::command();
        for command in root.get_subcommands().chain([&root]) {
            let help =
                command.get_after_help().map(ToString::to_string).unwrap_or_default().replace("\\\n", "");
            let examples: Vec<_> = help.lines().filter(|line| line.starts_with("  ")).collect();
            assert!(!examples.is_empty(), "{} has no example", command.get_name());
            for example in examples {
                let words =
                    example[example.find("clboost ").unwrap()..].trim_end_matches(')').split_whitespace();
                Command::try_parse_from(words).map(drop).unwrap_or_else(|error| panic!("{example}: {error}"));
            }
        }
    }
}
