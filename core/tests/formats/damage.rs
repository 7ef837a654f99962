//! Each kind of bad file, and the message that it gets.

use clboost_core::forest::Model;

use super::{CATEGORIES, DART_JSON, DART_UBJSON, LINEAR, VECTORS, edited};

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, reason: &str) {
    let message = Model::from_bytes(bytes.as_ref()).expect_err(reason).to_string();
    assert!(message.contains(reason), "{message:?} does not say {reason:?}");
}

/// A file in which the first value after `key` is `value`.
fn with(text: &str, key: &str, value: &str) -> String {
    let start = text.find(key).expect(key) + key.len();
    let end = start + text[start..].find([',', ']', '"', ' ', '\n']).unwrap();
    [&text[..start], value, &text[end..]].concat()
}

#[test]
fn other_kinds_of_file_are_refused_with_what_to_do() {
    assert_refused(b"", "empty");
    assert_refused(b"\x80\x04\x95\x10\0\0\0\0\0\0\0\x8c\x0cxgboost.core", "pickle");
    assert_refused(b"binf\0\0\0?", "legacy binary");
    assert_refused([&b"{\0\0?"[..], &[0; 132], b"\x06\0\0\0\0\0\0\0gbtree"].concat(), "legacy binary");
    assert_refused(b"\x1f\x8b\x08\0", "compressed");
    assert_refused("booster[0]:\n0:leaf=1", "`save_model`");
    assert_refused(r#"{"name":"tree","tree_info":[]}"#, "LightGBM's `dump_model`");
    assert_refused("age,income\n1,2\n", "starts with \"age,income");
    assert_refused(edited(DART_JSON, r#""name":"gbtree""#, r#""name":"gblinear""#), "booster=gbtree");
}

#[test]
fn a_file_cut_short_anywhere_is_refused() {
    let parameters = CATEGORIES.find("parameters:").unwrap() + "parameters:".len();
    let cuts = [
        (DART_JSON.as_bytes(), 0..DART_JSON.len()),
        (DART_UBJSON, 0..DART_UBJSON.len()),
        (CATEGORIES.as_bytes(), 0..CATEGORIES.find("end of trees").unwrap() + 12),
        (CATEGORIES.as_bytes(), parameters..CATEGORIES.find("end of parameters").unwrap()),
    ];
    for (bytes, lengths) in cuts {
        lengths.for_each(|length| assert!(Model::from_bytes(&bytes[..length]).is_err(), "{length}"));
    }
    assert_refused(&DART_UBJSON[..900], "cut short");
}

#[test]
fn endless_nesting_is_refused() {
    assert_refused(format!("{{\"a\":{}", "[".repeat(1 << 20)), "nested");
    assert_refused("{\"a\":".repeat(1 << 18), "nested");
    assert_refused([&b"{U\x01a"[..], &[b'['; 1 << 20]].concat(), "nested");
}

#[test]
fn a_count_that_the_bytes_do_not_bear_out_is_refused() {
    for container in [&b"[#L"[..], b"[$d#L", b"{#L", b"SL"] {
        assert_refused([b"{U\x01a", container, &i64::MAX.to_be_bytes()].concat(), "cut short");
        assert_refused([b"{U\x01a", container, &(-1i64).to_be_bytes(), b"}"].concat(), "0 or more");
    }
}

#[test]
fn damage_to_an_xgboost_model_is_named() {
    let faults = [
        ("\"left_children\":[", "0", "cycle"),
        ("\"left_children\":[", "2", "two parents"),
        ("\"right_children\":[", "99", "child 99"),
        ("\"right_children\":[", "-1", "child -1"),
        ("\"right_children\":[", "2.5", "`right_children`"),
        ("\"split_indices\":[", "3", "column 3"),
        ("\"split_type\":[", "7", "split type 7"),
        ("\"categories\":[", "16777216", "category 16777216"),
        ("\"categories_sizes\":[", "900", "no categories"),
        ("\"tree_info\":[", "1", "output 1"),
        ("\"iteration_indptr\":[", "1", "`iteration_indptr`"),
        ("\"weight_drop\":[", "1,NaN", "weights"),
        ("\"num_nodes\":\"", "4000000000000", "4000000000000 are needed"),
        ("\"num_trees\":\"", "3", "`num_trees` is 3"),
        ("\"num_target\":\"", "4000000000", "limits"),
        ("\"num_class\":\"0\",\"num_feature\":\"", "16000000", "grown on 3"),
        ("\"base_score\":\"[", "Infinity", "base_score"),
        ("\"offsets\":[0,", "5", "UTF-8"),
        ("\"objective\":{\"name\":\"", "reg:magic", "reg:magic"),
    ];
    for (key, value, reason) in faults {
        assert_refused(with(DART_JSON, key, value), reason);
    }
    assert_refused(with(VECTORS, "\"leaf_weights\":[", "NaN"), "finite");
    assert_refused(with(VECTORS, "\"split_conditions\":[", "NaN"), "threshold");
    assert_refused(with(VECTORS, "\"size_leaf_vector\":\"", "999999999999"), "`leaf_weights`");
}

#[test]
fn a_few_bytes_cannot_ask_for_gigabytes_of_category_sets() {
    let mut document: serde_json::Value = serde_json::from_str(DART_JSON).unwrap();
    let tree = &mut document["learner"]["gradient_booster"]["model"]["trees"][0];
    tree["categories"] = vec![16_777_215; 1000].into();
    tree["categories_sizes"] = vec![1; 1000].into();
    (tree["categories_nodes"], tree["categories_segments"]) = ((0..1000).collect(), (0..1000).collect());
    assert_refused(document.to_string(), "limit");
}

#[test]
fn damage_to_a_lightgbm_model_is_named() {
    let faults = [
        ("left_child=", "0", "cycle"),
        ("left_child=", "-99", "child -99"),
        ("right_child=", "2", "child 2"),
        ("split_feature=", "3", "column 3"),
        ("\nthreshold=", "9", "category set"),
        ("decision_type=", "12", "decision type 12"),
        ("leaf_value=", "inf", "finite"),
        ("leaf_value=", "1,5", "`leaf_value` cannot hold"),
        ("num_leaves=", "4000000000000", "4000000000000 are needed"),
        ("num_cat=", "7", "`cat_boundaries`"),
        ("num_class=", "3", "3 classes"),
        ("max_feature_idx=", "16000000", "`feature_names`"),
        ("tree_sizes=", "1 2", "`tree_sizes`"),
        ("version=", "v9", "v9"),
        ("objective=", "magic", "magic"),
        ("pandas_categorical:", "[[[", "`pandas_categorical`"),
    ];
    for (key, value, reason) in faults {
        assert_refused(with(CATEGORIES, key, value), reason);
    }
    assert_refused(edited(LINEAR, "leaf_features=0", "leaf_features=3"), "linear leaf");
}
