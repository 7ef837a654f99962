//! Seeded damage to each format. `CLBOOST_FUZZ_CASES` sets how many inputs each test tries.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ops::Range;

use clboost_core::forest::flat::FlatForest;
use clboost_core::forest::{DumpOptions, Model};
use clboost_core::format::Format;
use clboost_core::math::hash;

use super::{CATEGORIES, DART_JSON, DART_UBJSON, LINEAR, VECTORS, margins, open};

/// What reading a file of a few kilobytes may allocate in all. One set of categories can take 2 MiB.
const MOST_BYTES: usize = 32 << 20;

const WORDS: [&str; 22] = [
    "0",
    "1",
    "2",
    "3",
    "-1",
    "-2",
    "31",
    "32",
    "65536",
    "16777215",
    "2147483647",
    "-2147483648",
    "4294967296",
    "9223372036854775807",
    "99999999999999999999",
    "0.5",
    "-0.0",
    "1e39",
    "1e999",
    "NaN",
    "-Infinity",
    "",
];

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().saturating_add(layout.size()));
        // SAFETY: the caller's promise about `layout` is the one that this needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: `memory` came from `System.alloc` with this layout.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// The number that the first digit from `at` on belongs to.
fn number_near(bytes: &[u8], at: usize) -> Range<usize> {
    let digit = bytes[at..].iter().position(u8::is_ascii_digit).map_or(at, |offset| at + offset);
    let part = |byte: &&u8| b"0123456789.-Ee".contains(byte);
    digit - bytes[..digit].iter().rev().take_while(part).count()
        ..digit + bytes[digit..].iter().take_while(part).count()
}

fn damage(bytes: &mut Vec<u8>, mut below: impl FnMut(usize) -> usize) {
    let (at, from) = (below(bytes.len()), below(bytes.len()));
    let run = |start: usize, length: usize| start..bytes.len().min(start + length);
    let (range, new) = match below(8) {
        0 => (at..at + 1, vec![bytes[at] ^ 1 << below(8)]),
        1 => (at..at + 1, vec![[0, 1, 2, 0x7f, 0x80, 0xff][below(6)]]),
        2 => (at..at + 1, vec![b"[]{}\",:\\ \n=#$LldDSiU"[below(20)]]),
        3 => (run(at, below(30)), Vec::new()),
        4 => (at..at, bytes[run(from, below(60))].to_vec()),
        5 => (run(at, 4), bytes[run(from, 4)].to_vec()),
        _ => (number_near(bytes, at), WORDS[below(WORDS.len())].into()),
    };
    bytes.splice(range, new);
}

/// Whatever a reader accepts can be walked, shown, converted and saved again.
fn exercise(model: &Model) {
    margins(model, &vec![1.0; model.schema().columns().len()]);
    FlatForest::new(model, model.members()).unwrap();
    model.dump(&DumpOptions::default()).unwrap();
    for format in [Format::Json, Format::Ubjson, Format::Lightgbm] {
        let saved = model.to_bytes(format);
        assert!(saved.is_ok() || format != model.native_format(), "{saved:?}");
        if let Ok(saved) = saved {
            assert!(Model::from_bytes(&saved.bytes).unwrap().to_bytes(format).unwrap().bytes == saved.bytes);
        }
    }
}

fn fuzz(seeds: &[&[u8]]) {
    let cases = std::env::var("CLBOOST_FUZZ_CASES").map_or(5000, |cases| cases.parse().unwrap());
    let mut accepted = 0;
    for case in 0..cases {
        let mut draws = 0..;
        let mut below = |bound: usize| (hash(hash(1, case), draws.next().unwrap()) % bound as u64) as usize;
        let mut bytes = seeds[below(seeds.len())].to_vec();
        (0..=below(3)).for_each(|_| damage(&mut bytes, &mut below));
        let survived = std::panic::catch_unwind(|| {
            ALLOCATED.set(0);
            let model = Model::from_bytes(&bytes);
            assert!(ALLOCATED.get() <= MOST_BYTES, "{} bytes were allocated", ALLOCATED.get());
            model.inspect(exercise).is_ok()
        });
        accepted += u64::from(survived.unwrap_or_else(|_| panic!("case {case}: {}", bytes.escape_ascii())));
    }
    assert!((cases / 50..cases * 9 / 10).contains(&accepted), "{accepted} of {cases} were accepted");
}

#[test]
fn no_json_makes_the_reader_panic_or_allocate_without_bound() {
    fuzz(&[DART_JSON.as_bytes(), VECTORS.as_bytes()]);
}

#[test]
fn no_ubjson_makes_the_reader_panic_or_allocate_without_bound() {
    fuzz(&[DART_UBJSON, &open(VECTORS).to_bytes(Format::Ubjson).unwrap().bytes]);
}

#[test]
fn no_lightgbm_text_makes_the_reader_panic_or_allocate_without_bound() {
    let [categories, linear] = [CATEGORIES, LINEAR].map(|text| {
        let settings = text.find("[boosting").unwrap()..text.find("end of parameters").unwrap();
        [&text[..settings.start], &text[settings.end..]].concat()
    });
    fuzz(&[categories.as_bytes(), linear.as_bytes()]);
}
