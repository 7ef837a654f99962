//! What the columns are called and what they hold.

/// The names behind a categorical column's codes: code `i` means the `i`-th.
#[derive(Clone, Debug, PartialEq)]
pub enum Categories {
    /// The codes have no known names.
    Unnamed,
    /// Strings.
    Text(Vec<String>),
    /// Integers.
    Integers(Vec<i64>),
}

impl Categories {
    /// How many are named.
    pub fn count(&self) -> Option<usize> {
        match self {
            Self::Unnamed => None,
            Self::Text(names) => Some(names.len()),
            Self::Integers(values) => Some(values.len()),
        }
    }

    /// The names as text, in the order of their codes.
    pub fn names(&self) -> Option<Vec<String>> {
        match self {
            Self::Unnamed => None,
            Self::Text(names) => Some(names.clone()),
            Self::Integers(values) => Some(values.iter().map(i64::to_string).collect()),
        }
    }
}

/// Whether a column's values are ordered.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ColumnKind {
    /// Ordered numbers.
    #[default]
    Numeric,
    /// Codes 0, 1, 2… of unordered categories.
    Categorical(Categories),
}

/// One column of a table or a model.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Column {
    /// Its name. Either all columns of a schema have one, or none has.
    pub name: Option<String>,
    /// What it holds.
    pub kind: ColumnKind,
}

/// The columns of a table or a model, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    columns: Vec<Column>,
}

impl Schema {
    /// A schema of these columns.
    pub fn new(columns: Vec<Column>) -> crate::Result<Self> {
        let mut seen = std::collections::HashSet::new();
        for name in columns.iter().filter_map(|column| column.name.as_deref()) {
            if !seen.insert(name) {
                return Err(crate::Error::Data(format!("two columns are named {name:?}; rename one")));
            }
        }
        if !seen.is_empty() && seen.len() != columns.len() {
            return Err(crate::Error::Data("some columns have names and others none; name all".into()));
        }
        Ok(Self { columns })
    }

    /// Numeric columns with no names.
    pub fn numeric(columns: usize) -> Self {
        Self { columns: vec![Column::default(); columns] }
    }

    /// The columns.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The columns' names, if they have any.
    pub fn names(&self) -> Option<Vec<&str>> {
        self.columns.iter().map(|column| column.name.as_deref()).collect()
    }

    /// Whether each column is categorical.
    pub fn categorical(&self) -> Vec<bool> {
        self.columns.iter().map(|column| column.kind != ColumnKind::Numeric).collect()
    }

    /// A column's name, or `f` and its position if it has none.
    pub fn label(&self, column: usize) -> String {
        self.columns[column].name.clone().unwrap_or_else(|| format!("f{column}"))
    }

    /// A column as a message calls it: `column "age"`, or `column 3` if it has no name.
    pub fn describe(&self, column: usize) -> String {
        match &self.columns[column].name {
            Some(name) => format!("column {name:?}"),
            None => format!("column {column}"),
        }
    }
}
