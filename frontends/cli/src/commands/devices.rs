//! `clboost devices`.

use clboost::{DeviceInfo, Error, Result};

use crate::output::{self, aligned, say};

/// List the devices that can do the work
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  clboost devices\n  clboost devices --json")]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let devices = clboost::devices();
    let text = if args.json {
        serde_json::to_string_pretty(&devices).map_err(|error| Error::Caller(error.into()))? + "\n"
    } else {
        let header = ["device", "kind", "name", "units", "memory", "driver"].map(String::from);
        aligned(&[header].into_iter().chain(devices.into_iter().map(row)).collect::<Vec<_>>())
    };
    output::write(None, |out| out.put(text))?;
    if let Err(reason) = clboost::check_opencl() {
        say(format_args!("note: {reason}"));
    }
    Ok(())
}

fn row(device: DeviceInfo) -> [String; 6] {
    [
        device.id,
        format!("{:?}", device.kind).to_lowercase(),
        device.name,
        device.compute_units.to_string(),
        device
            .memory
            .map(|bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)))
            .unwrap_or_default(),
        device.driver.unwrap_or_default(),
    ]
}
