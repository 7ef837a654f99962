//! Writing files.

use std::fs;
use std::io::Read;

use clboost_core::Error;
use clboost_core::data::{Column, Schema};
use clboost_core::forest::Model;
use clboost_core::format::Format;

use super::{CATEGORIES, DART_JSON, LINEAR, VECTORS, open};

#[test]
fn the_name_picks_the_format_to_save_and_only_the_content_the_one_to_load() {
    let (folder, model) = (tempfile::tempdir().unwrap(), open(DART_JSON));
    for (name, start) in [("a.json", &b"{\""[..]), ("a.UBJ", b"{L"), ("a.model", b"{L")] {
        let (path, misnamed) = (folder.path().join(name), folder.path().join("b.txt"));
        assert!(!model.save(&path).unwrap());
        assert!(fs::read(&path).unwrap().starts_with(start), "{name}");
        fs::rename(&path, &misnamed).unwrap();
        assert_eq!(Model::load(&misnamed).unwrap(), model);
    }
}

#[test]
fn any_text_survives_as_a_name_or_an_attribute() {
    let odd = ["a b", "a_b", "", "q\"\\u0041\n\r\t\x08\0", "日本=語", "\nend of trees\nTree=9\nparameters:"];
    for (text, format) in
        [(DART_JSON, Format::Json), (DART_JSON, Format::Ubjson), (CATEGORIES, Format::Lightgbm)]
    {
        for names in odd.windows(3).chain([&["Column_0", "Column_1", "Column_2"][..]]) {
            let mut model = open(text);
            let rename =
                |(column, &name): (&Column, &&str)| Column { name: Some(name.into()), ..column.clone() };
            model
                .set_schema(Schema::new(model.schema().columns().zip(names).map(rename).collect()).unwrap())
                .unwrap();
            model.attributes_mut().insert(names[0].into(), names[2].into());
            model.set_class_names(Some(&odd.map(String::from)));
            let loaded = Model::from_bytes(&model.to_bytes(format).unwrap().bytes).unwrap();
            assert_eq!(loaded, model, "{format:?}");
            assert_eq!(loaded.class_names().unwrap(), odd);
        }
    }
}

#[test]
fn a_conversion_says_whether_it_rounded_leaves() {
    let exact = Model::from_bytes(&open(VECTORS).to_bytes(Format::Lightgbm).unwrap().bytes).unwrap();
    // Only the first round has the base margin added to its leaves, in double precision.
    assert!(exact.to_bytes(Format::Json).unwrap().rounded);
    assert!(!exact.slice(1..2).unwrap().to_bytes(Format::Json).unwrap().rounded);
}

#[test]
fn saving_replaces_a_file_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    fs::write(&path, "old").unwrap();
    assert!(open(LINEAR).save(&path).unwrap_err().to_string().contains("linear leaves"));
    assert!(matches!(open(DART_JSON).save(path.join("below.json")), Err(Error::Io { .. })));

    // The old file is never written to, so whoever has it open still reads all of it.
    let (mut old, mut content) = (fs::File::open(&path).unwrap(), String::new());
    open(DART_JSON).save(&path).unwrap();
    old.read_to_string(&mut content).unwrap();
    assert_eq!((content.as_str(), fs::read_to_string(&path).unwrap().as_str()), ("old", DART_JSON));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn saving_follows_a_link_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [target, link, fresh] =
        ["target.json", "link.json", "fresh.json"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&target, "old").unwrap();
    open(DART_JSON).save(&fresh).unwrap();
    assert_eq!(mode(&fresh), mode(&target));

    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, &link).unwrap();
    open(DART_JSON).save(&link).unwrap();
    assert_eq!(
        (link.is_symlink(), mode(&target), fs::read_to_string(&target).unwrap().as_str()),
        (true, 0o640, DART_JSON)
    );
}

#[test]
fn a_file_large_enough_for_threads_loads_whole_wherever_its_trees_begin() {
    let folder = tempfile::tempdir().unwrap();
    let (path, large) =
        (folder.path().join("model"), |text| open(text).slice((0..4000).map(|at| at % 2)).unwrap());
    large(DART_JSON).save(&path).unwrap();
    assert!(Model::load(&path).unwrap() == large(DART_JSON));

    // Threads search the text a mebibyte each, so the start of a tree is moved across that border.
    let model = large(CATEGORIES);
    let text = String::from_utf8(model.to_bytes(Format::Lightgbm).unwrap().bytes).unwrap();
    let gap = (1 << 20) - text[..1 << 20].rfind("\nTree=").unwrap();
    for before in [0, 1, 5, 6] {
        fs::write(&path, text.replacen('\n', &"\n".repeat(1 + gap - before), 1)).unwrap();
        assert!(Model::load(&path).unwrap() == model, "{before}");
    }
}
