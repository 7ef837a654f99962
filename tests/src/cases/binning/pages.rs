//! Binned rows, byte for byte, against a search of each value among its bounds.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::{Backend, Bins};
use clboost_core::data::{Cuts, Dataset, DenseLayout, Layout, Matrix, Page, Symbols};
use clboost_cpu::Cpu;
use clboost_opencl::runtime::discover;
use clboost_opencl::{DevicePage, OpenCl};

use super::table::{Form, Kind, MATRIX_FORMS, MIXED, Table, alone};
use crate::harness::{Case, Random, cases, size};

pub fn cases() -> Vec<Case> {
    cases![
        dense_rows_hold_each_values_symbol,
        sparse_rows_list_their_bins_in_order,
        unknown_codes_are_strangers,
        pages_are_the_same_rows_whatever_the_batches,
        clones_share_cuts_and_bins_until_the_weights_change,
        a_page_survives_the_trip_to_the_device;
        large: any_number_of_bins_is_searched,
        a_small_budget_changes_nothing,
        a_very_wide_sparse_matrix_stays_sparse,
    ]
}

/// A long row of rare values, with a few categories among them.
fn rare_columns() -> Vec<(Kind, f64)> {
    let column = |at: usize| (if at % 40 == 7 { Kind::Codes(300) } else { Kind::Levels(200) }, 0.015);
    (0..size(300, 200)).map(column).chain([(Kind::Continuous, 0.0), (Kind::Continuous, 1.0)]).collect()
}

/// Rows so sparse, and cuts so fine, that the sparse layout is chosen.
fn rare_table(seed: u64) -> Result<(Table, Arc<Cuts>)> {
    let mut table = Table::random(seed, size(700, 40), &rare_columns());
    table.rows[3].fill(f32::NAN);
    table.rows[5].fill(1.0);
    let full: Vec<_> = rare_columns().into_iter().map(|(kind, share)| (kind, share.ceil())).collect();
    Ok((table, Table::random(0, 150, &full).cuts(Form::RowMajor, 256, &cpu()?)?))
}

fn cpu() -> Result<Arc<dyn Backend>> {
    Ok(Arc::new(Cpu::new(1)?))
}

fn on_host(bins: &dyn Bins, backend: &Arc<dyn Backend>) -> Result<Page> {
    let (bins, id): (&dyn Any, _) = (bins, backend.id());
    let Some(page) = bins.downcast_ref::<DevicePage>() else {
        return Ok(bins.downcast_ref::<Page>().unwrap().clone());
    };
    let device = discover()?.iter().find(|device| id.split('/').next() == Some(&device.id)).unwrap();
    page.download(&device.open()?.queue()?)
}

fn symbol(cuts: &Cuts, column: usize, value: f32) -> usize {
    let bounds = cuts.lower_bounds(column);
    match cuts.is_categorical(column) {
        _ if value.is_nan() => bounds.len(),
        true => bounds.iter().position(|&code| code == value).unwrap_or(bounds.len() + 1),
        false => bounds.iter().rposition(|&bound| bound <= value).unwrap_or(0),
    }
}

fn expected_page(table: &Table, rows: Range<usize>, cuts: &Arc<Cuts>, layout: Layout) -> Page {
    let symbols = match layout {
        Layout::Dense(layout) => {
            let mut bytes = Vec::new();
            for values in &table.rows[rows.clone()] {
                let mut row = vec![0; layout.stride()];
                for (column, field) in layout.fields.iter().enumerate() {
                    let symbol = symbol(cuts, column, values[column]);
                    assert!(symbol <= field.mask.into(), "column {column} has no room for {symbol}");
                    for bit in
                        (0..16).filter(|bit| symbol >> bit & 1 == 1).map(|bit| bit + usize::from(field.shift))
                    {
                        row[field.byte as usize + bit / 8] += 1 << (bit % 8);
                    }
                }
                bytes.extend(row);
            }
            Symbols::Dense { layout: layout.into(), bytes: bytes[..].into() }
        }
        Layout::Sparse => {
            let (mut offsets, mut bins) = (vec![0], Vec::new());
            for values in &table.rows[rows.clone()] {
                let symbols = (0..values.len()).map(|at| (at, cuts.bins(at), symbol(cuts, at, values[at])));
                let known = symbols.clone().filter(|(_, all, symbol)| *symbol < all.len());
                bins.extend(known.map(|(_, all, symbol)| (all.start + symbol) as u32));
                let strangers = symbols.filter(|(_, all, symbol)| *symbol > all.len());
                bins.extend(strangers.map(|(column, ..)| (cuts.total_bins() + column) as u32));
                offsets.push(bins.len() as u64);
            }
            Symbols::Sparse { offsets, bins }
        }
    };
    Page { base_row: rows.start as u64, rows: rows.len(), cuts: cuts.clone(), symbols }
}

/// Bins all of `table` with these cuts, or else its own, checks the result, and returns its layout.
fn check(table: &Table, form: Form, cuts: Option<&Arc<Cuts>>, backend: &Arc<dyn Backend>) -> Result<Layout> {
    let (data, rows) = (table.dataset(form)?, 0..table.rows.len());
    let cuts = cuts.cloned().map_or_else(|| data.cuts(256, backend, &alone()), Ok)?;
    let page = on_host(&*data.bins(&cuts, rows.clone(), backend)?, backend)?;
    let layout = data.layout(&cuts, backend)?;
    assert!(page == expected_page(table, rows, &cuts, layout.clone()), "{form:?}, {} rows", page.rows);
    Ok(layout)
}

fn dense_rows_hold_each_values_symbol(backend: &Arc<dyn Backend>) -> Result<()> {
    let sizes = [1, 17, 255, 256, 257, 1023, 1025, 2100];
    for (at, rows) in sizes.into_iter().take(size(8, 2)).enumerate() {
        let table = Table::random(at as u64, rows, &MIXED.repeat(1 + at % 4));
        for form in MATRIX_FORMS {
            assert_ne!(check(&table, form, None, backend)?, Layout::Sparse);
        }
    }
    let flags = Table::random(9, size(300, 20), &[(Kind::Levels(2), 1.0); 131]);
    check(&flags, Form::RowMajor, None, backend)?;
    check(&Table::random(9, size(600, 50), &MIXED).weighted(), Form::RowMajor, None, backend).map(drop)
}

fn any_number_of_bins_is_searched(backend: &Arc<dyn Backend>) -> Result<()> {
    let columns = [(Kind::Continuous, 1.0), (Kind::Continuous, 0.99)];
    let (fitted, table) = (Table::random(10, 70_000, &columns), Table::random(11, 300, &columns));
    for max_bin in [2, 3, 16, 17, 32, 33, 64, 129, 255, 257, 1024, 2049, 4097, 1 << 20] {
        let cuts = fitted.cuts(Form::RowMajor, max_bin, backend)?;
        assert!((max_bin.min(65_534) - 2..=65_534).contains(&cuts.bins(0).len()), "{:?}", cuts.bins(0));
        check(&table, Form::RowMajor, Some(&cuts), backend)?;
        check(&fitted.select(0..300), Form::Sparse, Some(&cuts), backend)?;
    }
    Ok(())
}

fn sparse_rows_list_their_bins_in_order(backend: &Arc<dyn Backend>) -> Result<()> {
    let (table, cuts) = rare_table(12)?;
    for form in MATRIX_FORMS.into_iter().chain([Form::Batches(size(99, 19))]) {
        assert_eq!(check(&table, form, Some(&cuts), backend)?, Layout::Sparse);
    }
    Ok(())
}

fn unknown_codes_are_strangers(backend: &Arc<dyn Backend>) -> Result<()> {
    let columns = |more: usize| [1, 3, 4, 254, 255, 256].map(|codes| (Kind::Codes(codes + more), 0.9));
    let cuts = Table::random(13, 3000, &columns(0)).cuts(Form::RowMajor, 256, &cpu()?)?;
    let mut table = Table::random(14, size(300, 30), &columns(2));
    table.rows[7].fill(1e30);
    for form in [Form::RowMajor, Form::Sparse] {
        assert_ne!(check(&table, form, Some(&cuts), backend)?, Layout::Sparse);
    }
    let (mut table, cuts) = rare_table(15)?;
    table.rows[7].fill(70_000.0);
    assert_eq!(check(&table, Form::Sparse, Some(&cuts), backend)?, Layout::Sparse);
    Ok(())
}

fn pages_are_the_same_rows_whatever_the_batches(backend: &Arc<dyn Backend>) -> Result<()> {
    let mixed = Table::random(16, 40, &MIXED);
    let cuts = mixed.cuts(Form::RowMajor, 8, backend)?;
    for (table, cuts) in [(mixed, cuts), rare_table(17)?] {
        let (table, ranges) = (table.select(0..40), [0..0, 0..1, 1..10, 10..10, 13..31, 31..40, 40..40]);
        for form in [Form::ColumnMajor, Form::Sparse, Form::Batches(10), Form::Batches(size(1, 27))] {
            let (data, mut pages) = (table.dataset(form)?, Vec::new());
            data.visit_pages(&cuts, &ranges, backend, |bins| {
                on_host(&*bins, backend).map(|page| pages.push(page))
            })?;
            let layout = data.layout(&cuts, backend)?;
            assert!(
                pages == ranges.clone().map(|rows| expected_page(&table, rows, &cuts, layout.clone())),
                "{form:?}"
            );
            assert!(data.bins(&cuts, 30..41, backend).is_err());
        }
    }
    Ok(())
}

fn clones_share_cuts_and_bins_until_the_weights_change(backend: &Arc<dyn Backend>) -> Result<()> {
    let data = Table::of_column((0..20).map(|value| value as f32)).dataset(Form::RowMajor)?;
    let labelled = data.clone().with_labels(vec![1.0; 20])?;
    let cuts = data.cuts(2, backend, &alone())?;
    assert!(Arc::ptr_eq(&cuts, &labelled.cuts(2, backend, &alone())?));
    let [first, second] = [0..10, 10..20].map(|rows| data.bins(&cuts, rows, backend).unwrap());
    assert!(Arc::ptr_eq(&first, &labelled.bins(&cuts, 0..10, backend)?));
    assert!(Arc::ptr_eq(&second, &labelled.bins(&Arc::new((*cuts).clone()), 10..20, backend)?));

    let weighted = labelled.with_weights([[1.0; 10], [0.0; 10]].concat())?;
    let other = weighted.cuts(2, backend, &alone())?;
    assert_eq!((data.cuts(2, backend, &alone())?.lower_bounds(0)[1], other.lower_bounds(0)[1]), (10.0, 5.0));
    assert!(weighted.bins(&other, 0..10, backend)?.cuts() == &other);
    assert_eq!(data.cuts(4, backend, &alone())?.total_bins(), 4);
    Ok(())
}

fn a_page_survives_the_trip_to_the_device(device: &OpenCl) -> Result<()> {
    let (table, cuts) = rare_table(18)?;
    let queue = device.queue()?;
    for layout in [Layout::Sparse, Layout::Dense(DenseLayout::pack(&vec![400; cuts.features()]))] {
        let page = expected_page(&table, 4..30, &cuts, layout);
        assert!(DevicePage::upload(&page, &queue)?.download(&queue)? == page);
    }
    Ok(())
}

fn a_small_budget_changes_nothing(device: &OpenCl) -> Result<()> {
    let table = Table::random(19, 20_000, &[&MIXED[..7], &MIXED[..7]].concat()).weighted();
    let expected = table.cuts(Form::RowMajor, 256, &cpu()?)?;
    // The first is less than the raw values, and the second holds them but not their sample as well.
    for (budget, form) in [(600_000, Form::ColumnMajor), (600_000, Form::Sparse), (4_500_000, Form::RowMajor)]
    {
        let backend = Arc::new(device.with_budget(budget)) as _;
        assert!(table.cuts(form, 256, &backend)? == expected, "{form:?}");
        check(&table, form, None, &backend)?;
    }
    Ok(())
}

fn a_very_wide_sparse_matrix_stays_sparse(backend: &Arc<dyn Backend>) -> Result<()> {
    let (rows, columns, mut random) = (20_000, 100_000, Random::new(20));
    let indices: Vec<_> = (0..rows * 5).map(|at| (at % 5 * 20_000 + random.below(20_000)) as u32).collect();
    let values = random.vec(indices.len(), |random| random.between(0.0, 1.0));
    let offsets: Vec<_> = (0..=rows).map(|row| 5 * row).collect();
    let data = Dataset::new(Matrix::csr(&offsets, &indices, &values, columns)?);
    let cuts = data.cuts(256, backend, &alone())?;
    assert!(cuts.total_bins() <= values.len());
    let bin = |(&column, &value): (&u32, _)| {
        cuts.offsets()[column as usize] + symbol(&cuts, column as usize, value) as u32
    };
    let bins = indices.iter().zip(&values).map(bin).collect();
    let expected = Symbols::Sparse { offsets: offsets.iter().map(|&at| at as u64).collect(), bins };
    assert!(on_host(&*data.bins(&cuts, 0..rows, backend)?, backend)?.symbols == expected);
    Ok(())
}
