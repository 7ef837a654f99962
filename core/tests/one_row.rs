//! Predicting one row allocates nothing. This is a program of its own because it replaces the allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::data::{Categories, Column, ColumnKind, Schema};
use clboost_core::forest::{Maker, Member, Model, Node, Split, Test, Tree};
use clboost_core::train::Objective;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// One stump for each column, which adds 1 on its right: for the category "vet", or a number of 1 or more.
fn stumps(columns: usize) -> Result<Model> {
    let jobs = ColumnKind::Categorical(Categories::Text(vec!["cook".into(), "vet".into()]));
    let column = |at| Column {
        name: Some(format!("c{at}")),
        kind: if at == 0 { jobs.clone() } else { ColumnKind::Numeric },
    };
    let maker = Maker::Xgboost { objective: Objective::SquaredError, base_score: vec![0.5] };
    let mut model = Model::new(maker, Schema::new((0..columns).map(column).collect())?, 1, 1)?;
    for feature in 0..columns as u32 {
        let mut tree = Tree { values: vec![0.0, 0.0, 1.0], ..Tree::default() };
        let test =
            if feature == 0 { Test::RightIfAmong(tree.push_categories([1])) } else { Test::Below(1.0) };
        let split = Split { feature, test, default_left: true, children: [1, 2], gain: 1.0 };
        tree.nodes = [Some(split), None, None].map(|split| Node { split, cover: 1.0 }).into();
        model.add_round([Member { tree: Arc::new(tree), output: 0, weight: 1.0 }])?;
    }
    Ok(model)
}

#[test]
fn only_a_predictors_first_row_allocates() -> Result<()> {
    for columns in [3, 1000] {
        let predictor = stumps(columns)?.predictor(&Vec::<Arc<dyn Backend>>::new())?;
        let (ones, mut named, start) = (vec![1f32; columns], predictor.named_row()?, ALLOCATIONS.get());
        assert_eq!(named.predict()?, [0.5]);
        let ready = ALLOCATIONS.get();
        assert_eq!(predictor.predict_row(&ones, &mut [0.0])?, [columns as f32 + 0.5]);
        assert_eq!(named.set("c0", "vet")?.set("c2", 7)?.predict()?, [2.5]);
        assert_eq!((ready > start, ALLOCATIONS.get()), (true, ready));
    }
    Ok(())
}
