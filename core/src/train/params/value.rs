//! Parameter values as text.

use super::{DropNormalization, DropSampling, GrowPolicy, MultiStrategy, SamplingMethod};
use crate::train::{Distribution, PairMethod};

/// Why a text is not a value, as a phrase that follows the parameter's name.
pub(super) type Problem = String;

/// A field that can be read from text and written back.
pub(super) trait Value {
    /// Replaces the value.
    fn read(&mut self, text: &str) -> Result<(), Problem>;

    /// Text that `read` turns into this value; `None` if the value is unset.
    fn text(&self) -> Option<String>;

    /// The numbers in it, for range checks.
    fn numbers(&self) -> Vec<f64> {
        Vec::new()
    }

    /// What `read` takes, for the manual and for errors.
    fn kind(&self) -> String;
}

/// The error for a text that is not of the value's kind.
pub(super) fn expected(value: &dyn Value, text: &str) -> Problem {
    format!("expected {}, found {text:?}", value.kind())
}

/// The items of `[a, b]`, `(a, b,)` or `a,b`.
pub(super) fn items(text: &str) -> impl Iterator<Item = &str> {
    let inner = text.trim_start_matches(['[', '(']).trim_end_matches([']', ')']);
    inner.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// A whole number, which tuning libraries often hand over as `6.0`.
pub(super) fn whole(text: &str) -> Option<i128> {
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

impl Value for f32 {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        *self = text.parse().map_err(|_| expected(self, text))?;
        Ok(())
    }

    fn text(&self) -> Option<String> {
        Some(self.to_string())
    }

    fn numbers(&self) -> Vec<f64> {
        vec![f64::from(*self)]
    }

    fn kind(&self) -> String {
        "a number".into()
    }
}

macro_rules! counts {
    ($($count:ty),*) => {$(
        impl Value for $count {
            fn read(&mut self, text: &str) -> Result<(), Problem> {
                let number = whole(text).ok_or_else(|| expected(self, text))?;
                let bound = if number < 0 { "negative".into() } else { format!("above {}", Self::MAX) };
                *self = number.try_into().map_err(|_| format!("must not be {bound}, found {number}"))?;
                Ok(())
            }

            fn text(&self) -> Option<String> {
                Some(self.to_string())
            }

            fn numbers(&self) -> Vec<f64> {
                vec![*self as f64]
            }

            fn kind(&self) -> String {
                "a whole number".into()
            }
        }
    )*};
}
counts!(u32, usize, u64);

impl Value for bool {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        *self = match text.to_ascii_lowercase().as_str() {
            "true" | "1" => true,
            "false" | "0" => false,
            _ => return Err(expected(self, text)),
        };
        Ok(())
    }

    fn text(&self) -> Option<String> {
        Some(self.to_string())
    }

    fn kind(&self) -> String {
        "`true` or `false`".into()
    }
}

impl Value for String {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        text.clone_into(self);
        Ok(())
    }

    fn text(&self) -> Option<String> {
        Some(self.clone())
    }

    fn kind(&self) -> String {
        "a name".into()
    }
}

impl Value for Vec<f32> {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        let numbers = items(text).map(str::parse).collect::<Result<Self, _>>();
        *self = numbers.ok().filter(|numbers| !numbers.is_empty()).ok_or_else(|| expected(self, text))?;
        Ok(())
    }

    fn text(&self) -> Option<String> {
        (!self.is_empty()).then(|| format!("{self:?}"))
    }

    fn numbers(&self) -> Vec<f64> {
        self.iter().copied().map(f64::from).collect()
    }

    fn kind(&self) -> String {
        "a number or a list of numbers".into()
    }
}

impl<T: Value + Default> Value for Option<T> {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        self.get_or_insert_default().read(text)
    }

    fn text(&self) -> Option<String> {
        self.as_ref()?.text()
    }

    fn numbers(&self) -> Vec<f64> {
        self.as_ref().map(T::numbers).unwrap_or_default()
    }

    fn kind(&self) -> String {
        T::default().kind()
    }
}

macro_rules! choices {
    ($($choice:ty { $($variant:ident = $name:literal),* })*) => {$(
        impl $choice {
            /// Each choice after its name in XGBoost.
            pub(crate) const NAMES: &[(&str, Self)] = &[$(($name, Self::$variant)),*];
        }

        impl Value for $choice {
            fn read(&mut self, text: &str) -> Result<(), Problem> {
                *self = Self::NAMES.iter().find(|choice| choice.0 == text).ok_or_else(|| expected(self, text))?.1;
                Ok(())
            }

            fn text(&self) -> Option<String> {
                Self::NAMES.iter().find(|choice| choice.1 == *self).map(|choice| choice.0.into())
            }

            fn kind(&self) -> String {
                [$(concat!("`", $name, "`")),*].join(" or ")
            }
        }
    )*};
}
choices! {
    GrowPolicy { DepthWise = "depthwise", LossGuide = "lossguide" }
    SamplingMethod { Uniform = "uniform", GradientBased = "gradient_based" }
    MultiStrategy { OneOutputPerTree = "one_output_per_tree", MultiOutputTree = "multi_output_tree" }
    DropSampling { Uniform = "uniform", Weighted = "weighted" }
    DropNormalization { Tree = "tree", Forest = "forest" }
    Distribution { Normal = "normal", Logistic = "logistic", Extreme = "extreme" }
    PairMethod { TopK = "topk", Mean = "mean" }
}
