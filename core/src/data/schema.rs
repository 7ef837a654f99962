//! What the columns are called and what they hold.

use std::collections::BTreeMap;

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

/// The columns of a table or a model, in order. A numeric column with no name takes no memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    count: usize,
    /// The columns that are not [`PLAIN`], after their positions, which rise.
    described: Vec<(usize, Column)>,
}

static PLAIN: Column = Column { name: None, kind: ColumnKind::Numeric };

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
        let count = columns.len();
        let described = columns.into_iter().enumerate().filter(|(_, column)| *column != PLAIN);
        Ok(Self { count, described: described.collect() })
    }

    /// Numeric columns with no names.
    pub fn numeric(columns: usize) -> Self {
        Self { count: columns, described: Vec::new() }
    }

    /// The columns.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = &Column> + Clone {
        (0..self.count).map(|at| self.column(at))
    }

    /// One column.
    ///
    /// # Panics
    ///
    /// If there is none at that position.
    pub fn column(&self, at: usize) -> &Column {
        assert!(at < self.count, "there is no column {at} among {}", self.count);
        if self.described.len() == self.count {
            return &self.described[at].1;
        }
        let found = self.described.binary_search_by_key(&at, |entry| entry.0);
        found.map_or(&PLAIN, |entry| &self.described[entry].1)
    }

    /// The columns' names, if they have any.
    pub fn names(&self) -> Option<Vec<&str>> {
        self.columns().map(|column| column.name.as_deref()).collect()
    }

    /// The position and the categories of each categorical column.
    pub fn categories(&self) -> impl Iterator<Item = (usize, &Categories)> {
        self.described.iter().filter_map(|(at, column)| match &column.kind {
            ColumnKind::Categorical(categories) => Some((*at, categories)),
            ColumnKind::Numeric => None,
        })
    }

    /// Whether each column is categorical.
    pub fn categorical(&self) -> Vec<bool> {
        let mut flags = vec![false; self.count];
        self.categories().for_each(|(at, _)| flags[at] = true);
        flags
    }

    /// The same names, with other categories for the columns at these positions.
    pub(crate) fn with_categories(&self, changes: impl IntoIterator<Item = (usize, Categories)>) -> Self {
        let mut described: BTreeMap<_, _> = self.described.iter().cloned().collect();
        for (at, categories) in changes {
            described.entry(at).or_default().kind = ColumnKind::Categorical(categories);
        }
        Self { count: self.count, described: described.into_iter().collect() }
    }

    /// A column's name, or `f` and its position if it has none.
    pub fn label(&self, column: usize) -> String {
        self.column(column).name.clone().unwrap_or_else(|| format!("f{column}"))
    }

    /// A column as a message calls it: `column "age"`, or `column 3` if it has no name.
    pub fn describe(&self, column: usize) -> String {
        match &self.column(column).name {
            Some(name) => format!("column {name:?}"),
            None => format!("column {column}"),
        }
    }
}
