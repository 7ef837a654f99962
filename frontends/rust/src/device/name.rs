//! Device strings.

use clboost_core::{Error, Result};

/// One device, as it was asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Name {
    Cpu,
    OpenCl(Request),
}

/// The OpenCL device at `position` among those of a class, best first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    pub class: Class,
    pub position: usize,
    /// Whether to keep to the limits that all devices share.
    pub portable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Any,
    Gpu,
    Cpu,
}

/// Each word of a list with its meaning, or `None` for `auto`.
pub fn parse(text: &str) -> Result<Option<Vec<(&str, Name)>>> {
    if text.trim().eq_ignore_ascii_case("auto") {
        return Ok(None);
    }
    let unknown = |word: &str| {
        let choices =
            "`auto`, or one or more of `cpu`, `gpu`, `gpu:N`, `opencl` and `opencl:N`, joined by commas";
        Error::parameter("device", format!("`{word}` does not name a device here; use {choices}"))
    };
    let words = text.split(',').map(str::trim);
    words
        .map(|word| Ok((word, name(&word.to_lowercase()).ok_or_else(|| unknown(word))?)))
        .collect::<Result<_>>()
        .map(Some)
}

fn name(word: &str) -> Option<Name> {
    if word == "cpu" {
        return Some(Name::Cpu);
    }
    let (word, portable) = word.strip_suffix("/portable").map_or((word, false), |word| (word, true));
    let numbered = word.rsplit_once(':').and_then(|(class, number)| Some((class, number.parse().ok()?)));
    let (class, position) = numbered.unwrap_or((word, 0));
    let class = match class {
        "gpu" | "cuda" | "sycl:gpu" => Class::Gpu,
        "opencl" | "sycl" => Class::Any,
        "sycl:cpu" => Class::Cpu,
        _ => return None,
    };
    Some(Name::OpenCl(Request { class, position, portable }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<Name> {
        parse(text).unwrap().unwrap().into_iter().map(|(_, name)| name).collect()
    }

    fn opencl(class: Class, position: usize) -> Name {
        Name::OpenCl(Request { class, position, portable: false })
    }

    #[test]
    fn the_names_of_xgboost_mean_ours() {
        assert_eq!(names("gpu,cuda,sycl:gpu, GPU:0 "), [opencl(Class::Gpu, 0); 4]);
        assert_eq!(names("gpu:2,cuda:2,sycl:gpu:2"), [opencl(Class::Gpu, 2); 3]);
        assert_eq!(names("opencl:1,sycl:1"), [opencl(Class::Any, 1); 2]);
        assert_eq!(names("cpu,sycl,sycl:cpu"), [Name::Cpu, opencl(Class::Any, 0), opencl(Class::Cpu, 0)]);
    }

    #[test]
    fn anything_else_is_refused_by_name() {
        for word in ["tpu", "", "gpu:", "gpu:-1", "gpu:0:0", "cpu:0", "gpu:99999999999999999999", "auto"] {
            let error = parse(&format!("cpu,{word}")).unwrap_err().to_string();
            assert!(error.contains(&format!("`{word}` does not name")), "{error}");
        }
    }
}
