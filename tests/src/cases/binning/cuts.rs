//! The sketch, against whole sorted columns.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use clboost_core::Result;
use clboost_core::backend::{Backend, RawRows};
use clboost_core::data::sketch::Draw;
use clboost_core::data::{Cuts, MISSING, key_of};
use clboost_cpu::Cpu;

use super::table::{Form, Kind, MATRIX_FORMS, MIXED, Table, alone};
use super::workers::on_workers;
use crate::harness::{Case, Random, cases, size};

pub fn cases() -> Vec<Case> {
    cases![
        few_values_get_a_bin_each,
        a_sample_is_the_sorted_values_below_each_bar,
        distinct_values_are_found_up_to_the_limit,
        cuts_do_not_depend_on_storage_batches_or_backend,
        rows_of_weight_zero_change_nothing,
        a_heavy_value_takes_one_bin,
        unusable_codes_and_weights_are_refused_by_name;
        large: bins_hold_equal_shares_of_the_weight,
        a_value_in_one_row_of_many_keeps_its_bin,
        rare_values_beside_a_common_one_can_be_split_from_it,
        // A simulator cannot run kernels from several threads.
        cuts_do_not_depend_on_how_workers_share_the_rows,
        workers_send_no_more_for_more_rows,
        all_workers_stop_if_one_has_other_columns_or_a_bad_code,
    ]
}

/// More rows than a column's sample has, except on a simulator.
fn many_rows() -> usize {
    size(24_000, 120)
}

fn distinct_values(table: &Table, column: usize) -> Vec<f32> {
    let mut values: Vec<_> = table.sorted_column(column).into_iter().map(|(value, _)| value).collect();
    values.dedup();
    values
}

/// Each bin's share of a column's weight.
fn shares(table: &Table, cuts: &Cuts, column: usize) -> Vec<f64> {
    let (bounds, values) = (cuts.lower_bounds(column), table.sorted_column(column));
    let (mut shares, total) = (vec![0.0; bounds.len()], values.iter().map(|value| value.1).sum::<f64>());
    for (value, weight) in values {
        shares[bounds.partition_point(|&bound| bound <= value) - 1] += weight / total;
    }
    shares
}

fn few_values_get_a_bin_each(backend: &Arc<dyn Backend>) -> Result<()> {
    let table = Table::random(1, many_rows(), &MIXED);
    for (max_bin, quantiles) in [(2, 2), (16, 16), (255, 255), (256, 255), (300, 300), (1024, 1023)] {
        let cuts = table.cuts(Form::RowMajor, max_bin, backend)?;
        for column in 0..MIXED.len() {
            let (mut values, bounds) = (distinct_values(&table, column), cuts.lower_bounds(column));
            if table.categorical[column] {
                assert_eq!(bounds.len(), values[values.len() - 1] as usize + 1);
            } else if values.len() <= max_bin {
                values.iter_mut().take(1).for_each(|least| *least = f32::NEG_INFINITY);
                assert_eq!(bounds, values, "column {column}, max_bin {max_bin}");
            } else {
                assert!(bounds[0] == f32::NEG_INFINITY && bounds.is_sorted_by(|a, b| a < b));
                let expected = quantiles - quantiles / 20..=quantiles;
                assert!(expected.contains(&bounds.len()), "column {column}: {} of {max_bin}", bounds.len());
            }
        }
    }
    Ok(())
}

fn a_sample_is_the_sorted_values_below_each_bar(backend: &Arc<dyn Backend>) -> Result<()> {
    let columns =
        [(Kind::Continuous, 1.0), (Kind::Levels(9), 0.7), (Kind::Awkward, 0.5), (Kind::Continuous, 1.0)];
    let (bars, mut random) = ([100, 100, 30, 0], Random::new(2));
    let lengths = [1, 2, 255, 2049, 2048, 4096, 4097, 9000];
    for (drawn, form) in lengths.into_iter().take(size(8, 4)).zip(MATRIX_FORMS.into_iter().rev().cycle()) {
        let table = Table::random(2, 2 * drawn, &columns);
        let weights = (drawn % 2 == 1).then(|| (0..drawn).map(|at| at as f32).collect());
        let tickets = random.vec(drawn, |random| random.below(100) as u32);
        let draw =
            Draw { rows: (0..drawn).map(|at| 2 * at + at % 2).collect(), tickets, weights, bars: &bars };
        let data = table.dataset(form)?;
        let matrix = data.matrix().unwrap();
        for copy in [backend.tally(matrix, None, &table.categorical)?.1, None] {
            let found = Mutex::new(vec![Vec::new(); columns.len()]);
            backend.sample(RawRows { matrix, copy: copy.as_ref() }, &draw, &|part| {
                assert!(part.keys.is_sorted());
                let weight = |at: usize| part.weights.get(at).map(|&weight| weight as usize);
                found.lock().unwrap()[part.column]
                    .extend(part.keys.iter().zip(0..).map(|(&key, at)| (key, weight(at))));
            })?;
            for (column, mut found) in found.into_inner().unwrap().into_iter().enumerate() {
                let entry = |at: usize| {
                    (key_of(table.rows[draw.rows[at]][column], f32::NAN), draw.weights.as_ref().map(|_| at))
                };
                let mut expected: Vec<_> =
                    (0..drawn).filter(|&at| draw.tickets[at] < bars[column]).map(entry).collect();
                expected.retain(|&(key, _)| key != MISSING);
                expected.sort();
                found.sort();
                assert!(found == expected, "{drawn} rows, {form:?}, column {column}");
            }
        }
    }
    Ok(())
}

fn distinct_values_are_found_up_to_the_limit(backend: &Arc<dyn Backend>) -> Result<()> {
    let (table, columns) = (Table::random(3, size(5000, 150), &MIXED).weighted(), [0, 1, 5, 6, 8, 10, 12]);
    for (form, limit) in MATRIX_FORMS.into_iter().zip([16, 256, 15, 2, 255, 16]) {
        let data = table.dataset(form)?;
        let rows = RawRows { matrix: data.matrix().unwrap(), copy: None };
        let found = backend.distinct(rows, table.weights.as_deref(), &columns, limit)?;
        let found: Vec<_> = found.into_iter().map(|keys| keys.map(BTreeSet::from_iter)).collect();
        let expected = columns.map(|column| {
            let keys = distinct_values(&table, column).into_iter().map(|value| key_of(value, f32::NAN));
            Some(keys.collect::<BTreeSet<_>>()).filter(|keys| keys.len() <= limit)
        });
        assert_eq!(found, expected, "{form:?}, limit {limit}");
    }
    Ok(())
}

fn cuts_do_not_depend_on_storage_batches_or_backend(backend: &Arc<dyn Backend>) -> Result<()> {
    let (plain, cpu) = (Table::random(4, many_rows(), &MIXED), Arc::new(Cpu::new(1)?) as _);
    for table in [plain.clone(), plain.weighted()] {
        let expected = table.cuts(Form::RowMajor, size(256, 16), &cpu)?;
        let batches = [size(1001, 31), many_rows() - 1].map(Form::Batches);
        for form in MATRIX_FORMS.into_iter().chain(batches) {
            assert!(table.cuts(form, size(256, 16), backend)? == expected, "{form:?}");
        }
    }
    Ok(())
}

fn cuts_do_not_depend_on_how_workers_share_the_rows(backend: &Arc<dyn Backend>) -> Result<()> {
    let (rows, plain) = (many_rows(), Table::random(5, many_rows(), &MIXED));
    for table in [plain.clone(), plain.weighted()] {
        let (expected, starts) = (table.cuts(Form::RowMajor, 64, backend)?, [0, 1, rows / 3, rows / 3, rows]);
        let (results, _) = on_workers(4, |peers| {
            let own = table.select(starts[peers.rank()]..starts[peers.rank() + 1]);
            own.dataset(MATRIX_FORMS[peers.rank() + 1])?.cuts(64, backend, peers)
        });
        for cuts in results {
            assert!(cuts? == expected);
        }
    }
    Ok(())
}

fn all_workers_stop_if_one_has_other_columns_or_a_bad_code(backend: &Arc<dyn Backend>) -> Result<()> {
    for (code, categorical, words) in
        [(1.0, false, "workers 0 and 2 differ"), (-1.0, true, "is categorical"), (1e6, true, "at most 65534")]
    {
        let (results, _) = on_workers(3, |peers| {
            let mut table = Table::random(9, 10, &[(Kind::Codes(3), 1.0)]);
            if peers.rank() == 2 {
                (table.rows[4][0], table.categorical[0]) = (code, categorical);
            }
            table.dataset(Form::RowMajor)?.cuts(16, backend, peers)
        });
        assert!(results.into_iter().all(|result| result.unwrap_err().to_string().contains(words)));
    }
    Ok(())
}

fn workers_send_no_more_for_more_rows(backend: &Arc<dyn Backend>) -> Result<()> {
    let [fewer, more] = [15_000, 90_000].map(|rows| {
        let data = |seed| Table::random(seed, rows, &MIXED[..2]).dataset(Form::RowMajor);
        on_workers(2, |peers| data(peers.rank() as u64).unwrap().cuts(256, backend, peers).unwrap()).1
    });
    assert!(more < fewer + fewer / 20, "{fewer} and then {more} bytes");
    Ok(())
}

fn rows_of_weight_zero_change_nothing(backend: &Arc<dyn Backend>) -> Result<()> {
    let mut table = Table::random(6, many_rows(), &MIXED).weighted();
    let weights = table.weights.clone().unwrap();
    let mut without = table.select((0..weights.len()).filter(|&row| weights[row] > 0.0));
    for (row, _) in table.rows.iter_mut().zip(&weights).filter(|(_, weight)| **weight == 0.0) {
        row.fill(5000.0);
    }
    let expected = without.cuts(Form::RowMajor, 32, backend)?;
    assert!(
        table.cuts(Form::RowMajor, 32, backend)? == expected
            && table.cuts(Form::Sparse, 32, backend)? == expected
    );

    table.weights = Some(weights.iter().map(|&weight| if weight > 0.0 { 0.3 } else { 0.0 }).collect());
    without.weights = None;
    assert!(table.cuts(Form::ColumnMajor, 32, backend)? == without.cuts(Form::RowMajor, 32, backend)?);
    Ok(())
}

fn bins_hold_equal_shares_of_the_weight(backend: &Arc<dyn Backend>) -> Result<()> {
    let mut plain = Table::random(7, 120_000, &[(Kind::Continuous, 1.0), (Kind::Continuous, 0.1)]);
    plain.rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
    // A few rows, all at one end, have half of the weight.
    let lopsided = (0..120_000).map(|row| if row < 600 { 200.0 } else { 1.0 }).collect();
    for table in [Table { weights: Some(lopsided), ..plain.clone() }, plain.clone().weighted(), plain] {
        let cuts = table.cuts(Form::RowMajor, 32, backend)?;
        for column in 0..2 {
            let shares = shares(&table, &cuts, column);
            assert!(shares.iter().all(|share| (0.75..1.25).contains(&(share * 32.0))), "{shares:?}");
        }
    }
    Ok(())
}

fn a_heavy_value_takes_one_bin(backend: &Arc<dyn Backend>) -> Result<()> {
    let light = (-20..=40).filter(|&value| value != 0).map(|value| value as f32);
    let cuts = Table::of_column(light.chain([0.0; 200])).cuts(Form::RowMajor, 7, backend)?;
    assert_eq!(cuts.lower_bounds(0), [f32::NEG_INFINITY, -10.0, 0.0, 1.0, 11.0, 21.0, 31.0]);
    Ok(())
}

fn a_value_in_one_row_of_many_keeps_its_bin(backend: &Arc<dyn Backend>) -> Result<()> {
    let rare = |row: usize| if row % 10_007 == 10_006 { row as f32 } else { (row % 3) as f32 };
    let table = Table::of_column((0..150_000).map(rare));
    for form in [Form::RowMajor, Form::Sparse, Form::Batches(40_000)] {
        assert_eq!(table.cuts(form, 17, backend)?.lower_bounds(0)[1..], distinct_values(&table, 0)[1..]);
    }
    Ok(())
}

fn rare_values_beside_a_common_one_can_be_split_from_it(backend: &Arc<dyn Backend>) -> Result<()> {
    let rare = |row: i32| if row % 20_000 == 7 { (row - 100_000) as f32 } else { 0.0 };
    let table = Table::of_column((0..200_000).map(rare));
    let cuts = table.cuts(Form::RowMajor, 8, backend)?;
    let of_zero = cuts.lower_bounds(0).iter().position(|&bound| bound == 0.0).unwrap();
    assert_eq!((shares(&table, &cuts, 0)[of_zero] * 200_000.0).round(), 199_990.0);
    Ok(())
}

fn unusable_codes_and_weights_are_refused_by_name(backend: &Arc<dyn Backend>) -> Result<()> {
    let sound = Table::random(8, 40, &[(Kind::Continuous, 1.0), (Kind::Codes(4), 1.0)]);
    let refusal = |table: &Table, form| table.cuts(form, 16, backend).unwrap_err().to_string();
    for (code, form, words) in [
        (-1.0, Form::RowMajor, "row 33 has the value -1"),
        (2.5, Form::Batches(10), "row 33 has the value 2.5"),
        (1e-45, Form::Sparse, "row 33"),
        (65_534.0, Form::ColumnMajor, "code 65534, and a column may have at most 65534"),
        (f32::INFINITY, Form::RowMajor, "code inf"),
    ] {
        let mut table = sound.clone();
        table.rows[33][1] = code;
        let message = refusal(&table, form);
        assert!(message.starts_with("column 1") && message.contains(words), "{message}");
    }
    assert!(refusal(&Table::random(8, 3, &[]), Form::Sparse).contains("no columns"));
    assert!(refusal(&sound.select(0..0), Form::RowMajor).contains("no rows"));
    assert!(
        sound
            .dataset(Form::RowMajor)?
            .cuts(1, backend, &alone())
            .unwrap_err()
            .to_string()
            .contains("max_bin")
    );
    assert!(
        refusal(&Table { weights: Some(vec![0.0; 40]), ..sound }, Form::RowMajor)
            .contains("all weights are zero")
    );
    Ok(())
}
