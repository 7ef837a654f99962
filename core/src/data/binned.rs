//! A data set's cuts and bins, and the caches that keep them.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::sketch::{Survey, Tally, check_codes, find_cuts};
use super::{ColumnUse, Cuts, Dataset, Layout};
use crate::backend::{Backend, Bins, PagePlan, RawCopy, RawRows};
use crate::train::Peers;
use crate::{Error, Result};

/// What has been worked out from a data set. Its clones share it. No lock is held while it is filled.
#[derive(Clone, Default)]
pub(super) struct Caches {
    cuts: Arc<Mutex<LastCuts>>,
    rows: Arc<Mutex<RowCache>>,
}

/// The cuts that were last found, and their `max_bin`.
type LastCuts = Option<(usize, Arc<Cuts>)>;

/// What holds for any weights. Backends are known by their ids.
#[derive(Default)]
struct RowCache {
    /// Only `present` and `codes` are read, which weights do not change.
    tallies: Option<Arc<Vec<Tally>>>,
    /// Kept from the survey until rows are next binned.
    copy: Option<(String, RawCopy)>,
    /// All have the same cuts, and no two of one backend share a row.
    bins: Vec<(String, Range<usize>, Arc<dyn Bins>)>,
}

impl Caches {
    /// Parts from the clones' cuts, which hold for other weights.
    pub(super) fn forget_cuts(&mut self) {
        self.cuts = Arc::default();
    }

    fn keep(&self, survey: Survey, backend: &dyn Backend) -> Arc<Vec<Tally>> {
        let mut rows = self.rows.lock();
        rows.copy = survey.copy.map(|copy| (backend.id(), copy));
        rows.tallies.insert(survey.tallies.into()).clone()
    }
}

impl std::fmt::Debug for Caches {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Caches").finish_non_exhaustive()
    }
}

impl Dataset<'_> {
    /// The cuts, with at most `max_bin` bins for a numeric column, of these rows and those of `peers`.
    ///
    /// They depend on the rows of positive weight, in their order, and on nothing else. Without peers the
    /// last ones are cached.
    pub fn cuts(
        &self,
        max_bin: usize,
        backend: &Arc<dyn Backend>,
        peers: &Arc<dyn Peers>,
    ) -> Result<Arc<Cuts>> {
        let alone = peers.count() == 1;
        if let Some((_, cuts)) = self.caches.cuts.lock().clone().filter(|(bins, _)| alone && *bins == max_bin)
        {
            return Ok(cuts);
        }
        let (cuts, survey) = find_cuts(self, max_bin, backend.as_ref(), peers.as_ref())?;
        self.caches.keep(survey, backend.as_ref());
        let cuts = Arc::new(cuts);
        if alone {
            *self.caches.cuts.lock() = Some((max_bin, cuts.clone()));
        }
        Ok(cuts)
    }

    /// How any of these rows are stored once they are binned with `cuts`, which may be another set's.
    pub fn layout(&self, cuts: &Cuts, backend: &Arc<dyn Backend>) -> Result<Layout> {
        let categorical = self.schema().categorical();
        if !(0..cuts.features()).map(|feature| cuts.is_categorical(feature)).eq(categorical.iter().copied()) {
            return Err(Error::Data(format!(
                "these {} columns are not of the kinds of the {} that the cuts are for; align the rows to \
                 the training schema",
                self.columns(),
                cuts.features()
            )));
        }
        let known = self.caches.rows.lock().tallies.clone();
        let tallies = match known {
            Some(tallies) => tallies,
            None => self.caches.keep(Survey::of(self, None, backend.as_ref())?, backend.as_ref()),
        };
        check_codes(self, &tallies)?;
        let column_use = |(feature, tally): (usize, &Tally)| ColumnUse {
            present: tally.present,
            strangers: tally.codes > cuts.bins(feature).len() as u64,
        };
        let columns: Vec<_> = tallies.iter().enumerate().map(column_use).collect();
        Ok(Layout::choose(cuts, self.rows() as u64, &columns))
    }

    /// The cells that hold a value, once [`Self::layout`] has counted them.
    pub(crate) fn present_values(&self) -> usize {
        self.caches
            .rows
            .lock()
            .tallies
            .iter()
            .flat_map(|all| all.iter())
            .map(|tally| tally.present as usize)
            .sum()
    }

    /// Whether [`Self::bins`] has these in its cache.
    pub(crate) fn has_bins(&self, cuts: &Arc<Cuts>, rows: &Range<usize>, backend: &dyn Backend) -> bool {
        let (cache, id) = (self.caches.rows.lock(), backend.id());
        cache
            .bins
            .iter()
            .any(|(owner, range, bins)| *owner == id && range == rows && Arc::ptr_eq(bins.cuts(), cuts))
    }

    /// Some consecutive rows, binned, in the memory of `backend`. They are cached until other cuts, or
    /// some of the same rows, are asked for.
    pub fn bins(
        &self,
        cuts: &Arc<Cuts>,
        rows: Range<usize>,
        backend: &Arc<dyn Backend>,
    ) -> Result<Arc<dyn Bins>> {
        let id = backend.id();
        let find = |cache: &mut RowCache| {
            cache.bins.retain(|(owner, range, bins)| {
                let apart = *owner != id || range.end <= rows.start || rows.end <= range.start;
                (apart || *range == rows) && (Arc::ptr_eq(bins.cuts(), cuts) || bins.cuts() == cuts)
            });
            let found = cache.bins.iter().find(|(owner, range, _)| *owner == id && *range == rows);
            let found = found.map(|(.., bins)| bins.clone());
            cache.copy.take_if(|_| found.is_some());
            found
        };
        let mut found = find(&mut self.caches.rows.lock());
        if found.is_none() {
            self.visit_pages(cuts, std::slice::from_ref(&rows), backend, |bins| {
                let mut cache = self.caches.rows.lock();
                found = find(&mut cache).or_else(|| {
                    cache.bins.push((id.clone(), rows.clone(), bins.clone()));
                    Some(bins)
                });
                Ok(())
            })?;
        }
        Ok(found.expect("each range is visited"))
    }

    /// Bins each of some rising, separate ranges of rows and hands it to `visit`, in one pass over the
    /// values. Nothing is cached.
    pub fn visit_pages(
        &self,
        cuts: &Arc<Cuts>,
        pages: &[Range<usize>],
        backend: &Arc<dyn Backend>,
        mut visit: impl FnMut(Arc<dyn Bins>) -> Result<()>,
    ) -> Result<()> {
        if !pages.iter().flat_map(|page| [page.start, page.end]).chain([self.rows()]).is_sorted() {
            return Err(Error::Data(format!("{pages:?} are not rising ranges of {} rows", self.rows())));
        }
        let layout = self.layout(cuts, backend)?;
        let copy = self.caches.rows.lock().copy.take();
        let copy = copy.filter(|(owner, _)| *owner == backend.id() && pages.contains(&(0..self.rows())));
        let mut copy = copy.map(|(_, copy)| copy);

        let (mut pages, mut writer) = (pages.iter().peekable(), None);
        self.visit_batches(|first_row, matrix| {
            let end_row = first_row + matrix.rows();
            while let Some(&page) = pages.peek().filter(|page| page.start < end_row || page.end == end_row) {
                let plan = || {
                    let (cuts, layout) = (cuts.clone(), layout.clone());
                    PagePlan { base_row: page.start as u64, rows: page.len(), cuts, layout }
                };
                let mut open = writer.take().map_or_else(|| backend.page_writer(plan()), Ok)?;
                let matrix = &matrix.slice(page.start.saturating_sub(first_row)..page.end - first_row);
                if matrix.rows() > 0 {
                    open.append(RawRows { matrix, copy: copy.take().as_ref() })?;
                }
                if page.end > end_row {
                    writer = Some(open);
                    break;
                }
                visit(open.finish()?)?;
                pages.next();
            }
            Ok(())
        })
    }
}
