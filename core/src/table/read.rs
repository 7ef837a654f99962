//! Reading a source into data sets: whole, or in batches when it is large.

use std::iter::Fuse;
use std::sync::Arc;

use super::assemble::Assembler;
use super::plan::{Expected, Plan};
use super::survey::Survey;
use super::targets::SideColumns;
use super::{Chunk, Chunks, Notes, Precision, Request, Roles, Source};
use crate::data::{Dataset, Schema};
use crate::forest::Model;
use crate::{Error, Result, Threads};

/// The size of a batch: enough to keep a GPU busy, unless memory is short.
const BATCH_BYTES: usize = 32 << 20;

/// Rows that were read for training.
#[derive(Clone, Debug)]
pub struct Labelled {
    /// The rows. Where there are `classes`, a label is a position among them.
    pub data: Dataset<'static>,
    /// The sorted names of the classes, if the labels were names.
    pub classes: Option<Vec<String>>,
}

/// Columns from which data sets are made.
#[derive(Clone)]
pub struct Table {
    source: Arc<dyn Source>,
    name: Option<String>,
    notes: Notes,
    memory: usize,
    threads: usize,
    precision: Precision,
}

impl Table {
    /// A table of this source, which adds to these notes. Errors begin with `name`, if there is one.
    pub fn new(source: Arc<dyn Source>, name: Option<String>, notes: Notes) -> Self {
        Self { source, name, notes, memory: usize::MAX, threads: 0, precision: Precision::Single }
    }

    /// Holds at most about this many bytes of feature values. The data set of a larger table reads them
    /// again whenever it needs them, and trains the same model.
    pub fn with_memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// Reads with this many threads; 0, the default, means one for each core.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Sets how exactly [`Self::read`] keeps numbers; single precision unless told.
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// The columns' names, if they have any.
    pub fn header(&self) -> &Schema {
        self.source.header()
    }

    /// What the user should know about how the table has been read so far.
    pub fn notes(&self) -> &Notes {
        &self.notes
    }

    /// Reads the rows. Columns of text are categories, coded in the order of their names.
    pub fn read(&self, roles: &Roles) -> Result<Labelled> {
        self.run(|| self.gather(Plan::free(&*self.source, &self.roles(roles)?, self.precision)?, None))
    }

    /// Reads the rows with the columns, categories and classes of a model.
    pub fn read_for(&self, model: &Model, roles: &Roles) -> Result<Dataset<'static>> {
        self.read_as(&Expected::by(model), roles)
    }

    /// Reads rows to train a model further: like [`Self::read_for`], but new categories keep their names.
    pub fn read_to_continue(&self, model: &Model, roles: &Roles) -> Result<Labelled> {
        let keeps_categories = self.source.sparse_roles().is_none();
        let expected = Expected { keeps_categories, precision: Precision::Single, ..Expected::by(model) };
        Ok(Labelled { data: self.read_as(&expected, roles)?, classes: expected.classes })
    }

    /// Reads the rows with the columns, categories and classes of a training set.
    pub fn read_like(&self, training: &Labelled, roles: &Roles) -> Result<Dataset<'static>> {
        let (schema, classes) = (training.data.schema(), training.classes.clone());
        self.read_as(&Expected { schema, classes, precision: self.precision, keeps_categories: false }, roles)
    }

    /// Visits the rows in batches for a model to predict, holding one batch at a time. Of the roles, only
    /// the base margin is read; the other columns are just not features.
    pub fn visit_for(
        &self,
        model: &Model,
        roles: &Roles,
        mut visit: impl FnMut(Dataset<'static>) -> Result<()>,
    ) -> Result<()> {
        let roles = self.run(|| self.roles(roles))?;
        let unused = roles.labels.into_iter().chain(roles.weight).chain(roles.group).chain(roles.ignore);
        let ignore = unused.chain(roles.bounds.into_iter().flatten()).collect();
        let roles = Roles { ignore, base_margin: roles.base_margin, ..Roles::default() };
        let plan = self.run(|| Plan::expecting(&*self.source, &roles, &Expected::by(model)))?;
        let assembler = self.assembler(model.schema().clone(), &plan);
        let mut first_row = 0;
        let mut batches = self.batches(plan.requests.clone(), |mut chunks| {
            let mut sides = SideColumns::new(&plan, self.source.header(), first_row);
            chunks.iter_mut().for_each(|chunk| sides.take_from(chunk));
            first_row += chunks.iter().map(|chunk| chunk.rows).sum::<usize>();
            sides.attach(assembler.dataset(chunks)?, None)
        });
        batches.try_for_each(|batch| visit(batch?))
    }

    fn read_as(&self, expected: &Expected<'_>, roles: &Roles) -> Result<Dataset<'static>> {
        let plan = || Plan::expecting(&*self.source, &self.roles(roles)?, expected);
        Ok(self.run(|| self.gather(plan()?, Some(expected)))?.data)
    }

    /// A sparse source knows its label and its query, and has no other column to give a role.
    fn roles(&self, given: &Roles) -> Result<Roles> {
        let Some(own) = self.source.sparse_roles() else { return Ok(given.clone()) };
        let group = given.group.clone().filter(|_| own.group.is_none());
        if (Roles { labels: Vec::new(), group, ..given.clone() }) != Roles::default() {
            let problem = "sparse rows carry their own labels and query ids, and their entries \
                           cannot be given a role";
            return Err(Error::Data(problem.into()));
        }
        Ok(own)
    }

    /// One pass finds the categories and keeps the targets, and the features too while they fit.
    fn gather(&self, plan: Plan, expected: Option<&Expected<'_>>) -> Result<Labelled> {
        let (mut survey, mut sides) = (Survey::new(&plan), SideColumns::new(&plan, self.source.header(), 0));
        let fixed = expected.filter(|expected| !expected.keeps_categories).map(|expected| expected.schema);
        let (mut held, mut bytes) = (Vec::new(), 0usize);
        let mut chunks = self.source.clone().chunks(plan.requests.clone())?.fuse();
        while let Some(batch) = self.next_batch(&mut chunks)? {
            if fixed.is_none() {
                survey.add(&batch, self.source.header())?;
            }
            for mut chunk in batch {
                sides.take_from(&mut chunk);
                bytes = bytes.saturating_add(chunk.bytes());
                held.push(chunk);
            }
            if bytes > self.memory {
                held.clear();
            }
        }
        let (schema, classes) = match fixed {
            Some(schema) => (schema.clone(), None),
            None => survey.finish(self.source.header(), &self.notes)?,
        };
        let classes = expected.map_or(classes, |expected| expected.classes.clone());
        let assembler = self.assembler(schema, &plan);
        let data = if bytes > self.memory {
            let (table, assembler) = (self.clone(), Arc::new(assembler));
            let features: Arc<[Request]> = plan.requests[..plan.features()].into();
            Dataset::from_batches(move || {
                let assembler = assembler.clone();
                table.batches(features.clone(), move |chunks| assembler.dataset(chunks))
            })?
        } else {
            assembler.dataset(held)?
        };
        let data = sides.attach(data, classes.as_deref())?;
        Ok(Labelled { data, classes })
    }

    fn assembler(&self, schema: Schema, plan: &Plan) -> Assembler {
        Assembler::new(schema, plan.features(), plan.precision, self.notes.clone())
    }

    /// A pass over the rows, in which `make` turns each batch of chunks into a data set.
    fn batches<F>(
        &self,
        requests: Arc<[Request]>,
        mut make: F,
    ) -> impl Iterator<Item = Result<Dataset<'static>>> + use<F>
    where
        F: FnMut(Vec<Chunk>) -> Result<Dataset<'static>> + Send,
    {
        let (table, mut chunks) = (self.clone(), None);
        std::iter::from_fn(move || {
            let batch = table.run(|| {
                let chunks = chunks
                    .get_or_insert_with(|| table.source.clone().chunks_or_error(requests.clone()).fuse());
                table.next_batch(chunks)?.map(&mut make).transpose()
            });
            batch.transpose()
        })
    }

    /// The next chunks, up to the size of a batch.
    fn next_batch(&self, chunks: &mut Fuse<Chunks>) -> Result<Option<Vec<Chunk>>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes <= BATCH_BYTES.min(self.memory / 8)
            && let Some(chunk) = chunks.next().transpose()?
        {
            bytes += chunk.bytes();
            batch.push(chunk);
        }
        Ok((!batch.is_empty()).then_some(batch))
    }

    /// Does some work on the table's threads, and puts its name before a complaint about its content,
    /// unless the source has done so.
    fn run<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        Threads::new(self.threads)?.pool().install(work).map_err(|error| match (&self.name, error) {
            (Some(name), Error::Data(problem)) if !problem.starts_with(name) => {
                Error::Data(format!("{name}: {problem}"))
            }
            (Some(name), Error::Limit(problem)) => Error::Limit(format!("{name}: {problem}")),
            (_, error) => error,
        })
    }
}
