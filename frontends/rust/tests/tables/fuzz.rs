//! Damaged files and settings give a result or an error, and never a panic. `CLBOOST_FUZZ_CASES` asks for a longer run.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clboost::table::{Header, ReadOptions, Roles};
use parquet::basic::Compression;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{arrow, read, shown, with_table};

/// Pieces that mean something to one of the parsers.
#[rustfmt::skip]
const PIECES: &[&[u8]] = &[
    b"\"", b"\"\"", b",", b";", b"\t", b"|", b" ", b"\n", b"\r", b"\r\n", b":", b"#", b"-", b".", b"e", b"0", b"1,234",
    b"qid:", b"NA", b"T", b"+", b"/", b"2024-02-30", b"23:59:60", b"+99", b"1e999", b"99999999999999999999", b"Total",
    b"\0", b"\xff", b"\xc2\xa0", b"\xef\xbb\xbf", b"\xef\xbc\x91", b"",
];

/// Above what any test of this program asks for at once, and far below what a count in a damaged file could.
const MOST_BYTES: usize = 32 << 20;

/// The largest request on any thread.
static LARGEST: AtomicUsize = AtomicUsize::new(0);

struct Watching;

#[global_allocator]
static ALLOCATOR: Watching = Watching;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.fetch_max(layout.size(), Relaxed);
        // SAFETY: the caller's promise about `layout` is the one that this needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: `memory` came from `System.alloc` with this layout.
        unsafe { System.dealloc(memory, layout) }
    }
}

fn runner() -> TestRunner {
    let cases = std::env::var("CLBOOST_FUZZ_CASES").map_or(1000, |cases| cases.parse().unwrap());
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })
}

/// A sample with some stretches replaced.
fn damaged(samples: &[&'static str]) -> impl Strategy<Value = Vec<u8>> + use<> {
    let edits = prop::collection::vec((any::<Index>(), 0..4usize, select(PIECES)), 1..8);
    (select(samples.to_vec()), edits).prop_map(|(sample, edits)| {
        let mut bytes = sample.as_bytes().to_vec();
        for (at, length, piece) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + length), piece.iter().copied());
        }
        bytes
    })
}

/// There is no more than a row for each line, each can be visited, and little memory was asked for.
fn check(bytes: &[u8], options: &ReadOptions) -> Result<(), TestCaseError> {
    if let Ok(rows) = with_table(bytes, options, |table| table.with_memory(1 << 20).read(&Roles::default())) {
        prop_assert!(rows.data.rows() <= bytes.split(|byte| b"\r\n".contains(byte)).count());
        prop_assert!(rows.data.columns() > 10_000 || shown(&rows.data).len() == rows.data.rows());
    }
    prop_assert!(LARGEST.load(Relaxed) <= MOST_BYTES);
    Ok(())
}

#[test]
fn damaged_csv_never_panics() {
    let samples = [
        "Title\n\nsize,town,day\n1.5,\"a, \"\"b\"\"\",2024-01-31T10:00:00+01:00\n-2,c,2024/02/01 09:30\n",
        "a;b;c\r\n1.234,5;x;31 Jan 2024\r\n-0,5;\"y\r\nz\";1/2/24\r\n",
        "x\n1\n",
    ];
    let header = select(vec![Header::Find, Header::Absent, Header::Line(2)]);
    let options = (header, select(vec![None, Some("%d %b %Y".to_owned())]))
        .prop_map(|(header, date_format)| ReadOptions { header, date_format, ..ReadOptions::default() });
    runner().run(&(damaged(&samples), options), |(bytes, options)| check(&bytes, &options)).unwrap();
}

#[test]
fn damaged_libsvm_never_panics() {
    let samples = ["1 0:1.5 3:-2 # note\n0\n-1 2:1e3 1:0\n", "2 qid:1 1:1\n0 qid:1 2:1\n1 qid:7 1:.5\n"];
    runner().run(&damaged(&samples), |bytes| check(&bytes, &ReadOptions::default())).unwrap();
}

#[test]
fn damaged_parquet_never_panics() {
    let file = arrow::parquet(&arrow::of_every_type().0, Compression::SNAPPY, 2);
    let edits = prop::collection::vec((4..file.len(), any::<u8>()), 1..4);
    let damage = |edits: Vec<(usize, u8)>| {
        let mut bytes = file.clone();
        edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        if let Ok(rows) = read(bytes, &Roles::default()) {
            prop_assert!(shown(&rows.data).len() <= 3);
        }
        Ok(())
    };
    runner().run(&edits, damage).unwrap();
}

#[test]
fn any_text_that_is_quoted_properly_is_read_back() {
    let word =
        prop::collection::vec(select(vec!["\"", ",", ";", "\t", "\n", "\r\n", " ", "é", "字", "'"]), 0..5)
            .prop_map(|middle| format!("k{}k", middle.concat()));
    let table = (prop::collection::vec((word, any::<i16>()), 1..6), select(vec![',', ';', '\t']));
    let round_trip = |(rows, mark): (Vec<(String, i16)>, char)| {
        let line =
            |(word, number): &(String, i16)| format!("\"{}\"{mark}{number}\n", word.replace('"', "\"\""));
        let text = format!("word{mark}number\n{}", rows.iter().map(line).collect::<String>());
        let expected: Vec<_> = rows.iter().map(|(word, number)| format!("<{word}> {number}")).collect();
        prop_assert_eq!(shown(&read(text, &Roles::default()).unwrap().data), expected);
        Ok(())
    };
    runner().run(&table, round_trip).unwrap();
}

#[test]
fn damaged_settings_never_panic() {
    let samples = [
        "eval_metric=ndcg@5-,error@0.7,tweedie-nloglik@1.2\nobjective=rank:ndcg\nbase_score=[0.5, 1e-3]",
        "monotone_constraints={\"a\": 1, \"b\": -1}\ninteraction_constraints=[[0, 1], [\"c\"]]",
        "monotone_constraints=(1,0,-1)\nquantile_alpha=0.1,0.9\nobjective=reg:quantileerror\nseed=-7",
        "device_memory=1.5GiB\nnum_leaves=31\nnthread=-1\nnum_class=3\ndevice=cpu,cpu",
    ];
    let saved = clboost::Config::default().to_json(None).leak();
    let read = |(pairs, json): (Vec<u8>, Vec<u8>)| {
        let (mut config, pairs) = (clboost::Config::default(), String::from_utf8_lossy(&pairs));
        for pair in pairs.lines().filter_map(|line| line.split_once('=')) {
            let _ = config.update([pair]);
        }
        let _ = config.update_from_json(&String::from_utf8_lossy(&json));
        let _ = config.device.as_deref().map(clboost::Device::open);
        // Whatever was accepted can be written and read again.
        prop_assert!(clboost::Config::default().update(config.to_pairs()).is_ok(), "{:?}", config.to_pairs());
        Ok(())
    };
    runner().run(&(damaged(&samples), damaged(&[saved])), read).unwrap();
}
