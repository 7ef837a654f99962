//! `clboost train`.

use std::process::Stdio;

use super::{Folder, noisy, numbers, succeeded};

#[test]
fn the_penguins_train_with_only_a_label() {
    let folder = Folder::new();
    let (results, messages) = folder.run("train penguins.csv --label species -o penguins.json");
    assert_eq!(results, "");
    assert!(messages.contains("objective multi:softprob") && messages.contains("344 rows"), "{messages}");
    assert!(!messages.contains(['\r', '\u{1b}']), "a bar was drawn with no terminal: {messages:?}");
    assert_eq!(folder.model("penguins.json").rounds(), 100);

    let (predictions, penguins) =
        (folder.run("predict penguins.json penguins.csv").0, folder.read("penguins.csv"));
    let first = |line: &str| line.split(',').next().unwrap().to_owned();
    let right =
        predictions.lines().zip(penguins.lines()).filter(|(ours, theirs)| first(ours) == first(theirs));
    assert!(right.count() >= 342);
}

#[test]
fn standard_input_and_any_thread_count_give_the_same_model() {
    let folder = Folder::with_model();
    let mut command =
        folder.command("train - --label species --rounds 3 --threads 3 --device cpu --quiet -o -");
    let output = command.stdin(std::fs::File::open(folder.path("penguins.csv")).unwrap()).output().unwrap();
    assert!(succeeded(output) == (folder.read("model.json"), String::new()));
}

#[test]
fn parameters_reach_the_model_and_idle_ones_are_reported() {
    let folder = Folder::new();
    let flags =
        "-p objective=multi:softmax -p max_depth=1 -p silent=1 --ignore island,sex --categorical year";
    let (_, messages) =
        folder.run(&format!("train penguins.csv --label species --rounds 2 {flags} -o m.ubj"));
    assert!(messages.contains("warning") && messages.contains("silent"), "{messages}");
    assert!(messages.contains("5 features, 1 categorical"), "{messages}");
    assert!(folder.model("m.ubj").members().iter().all(|member| member.tree.depth() == 1));
    assert!(folder.run("predict m.ubj penguins.csv").0.starts_with("class\nAdelie\n"));
}

#[test]
fn rounds_added_to_a_model_equal_rounds_trained_at_once() {
    let folder = Folder::new();
    let train = "train penguins.csv --label species -p subsample=0.7";
    folder.run(&format!("{train} --rounds 5 -o once.json"));
    folder.run(&format!("{train} --rounds 2 -o twice.json"));
    folder.run(&format!("{train} --rounds 3 --model twice.json -o twice.json"));
    assert!(folder.read("once.json") == folder.read("twice.json"));
}

#[test]
fn a_model_that_goes_on_learns_new_categories() {
    let folder = Folder::new();
    folder.write("old.csv", "kind,y\nm,0.5\nz,0.5\n");
    folder.write("new.csv", "kind,y\n1,100\n2,-100\nm,0.5\n");
    folder.run("train old.csv --label y --rounds 1 -o model.json");
    folder.run("train new.csv --label y --rounds 50 --model model.json -o model.json");
    let (_, rows) = numbers(&folder.run("predict model.json new.csv").0, 0);
    assert!(
        rows.iter().zip([100.0, -100.0, 0.5]).all(|(row, label)| (row[0] - label).abs() < 1.0),
        "{rows:?}"
    );
}

fn with_noisy_sets() -> Folder {
    let folder = Folder::new();
    folder.write("train.csv", noisy(300, 0));
    folder.write("valid.csv", noisy(300, 1));
    folder
}

#[test]
fn early_stopping_stores_the_round_with_the_best_logged_score() {
    let folder = with_noisy_sets();
    let (_, log) =
        folder.run("train train.csv --label y --valid valid.csv --early-stopping 5 --log-every 1 -o m.json");
    let score = |line: &str| Some(line.split_once("valid rmse ")?.1.parse::<f32>().unwrap());
    let scores: Vec<_> = log.lines().filter_map(score).collect();
    let best = (0..scores.len()).min_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap();
    let model = folder.model("m.json");
    assert_eq!((model.best_iteration(), model.rounds(), scores.len()), (Some(best), best + 6, best + 6));
    assert_eq!(numbers(&folder.run("eval m.json valid.csv --label y").0, 1).1, [[scores[best]]]);
    let predict = |rounds: &str| folder.run(&format!("predict m.json valid.csv{rounds}")).0;
    assert_eq!(predict(""), predict(&format!(" --rounds ..{}", best + 1)));
    assert_ne!(predict(""), predict(" --rounds .."));
}

#[test]
fn a_run_that_is_killed_and_resumed_gives_the_same_model() {
    let folder = with_noisy_sets();
    let train = "train train.csv --label y -p subsample=0.5 -p max_depth=3 -p rate_drop=0.1";
    let checkpoints = "--checkpoint part.ubj --checkpoint-every 3 --resume";
    let mut child = folder.command(&format!("{train} --rounds 1000000 {checkpoints} -o resumed.json"));
    let mut child = child.stderr(Stdio::null()).spawn().unwrap();
    while !folder.path("part.ubj").exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();

    let done = folder.model("part.ubj").rounds();
    let (_, messages) = folder.run(&format!("{train} --rounds {} {checkpoints} -o resumed.json", done + 7));
    assert!(messages.contains(&format!("resuming after round {done}")), "{messages}");
    folder.run(&format!("{train} --rounds {} -o whole.json", done + 7));
    assert!(folder.read("resumed.json") == folder.read("whole.json"));
    folder.refuse(&format!("{train} -p eta=0.5 {checkpoints} -o other.json"), "eta was 0.3, and is now 0.5");
}

#[test]
fn early_stopping_goes_on_from_any_checkpoint() {
    let folder = with_noisy_sets();
    let train = "train train.csv --label y --valid valid.csv --early-stopping 4";
    folder.run(&format!("{train} -o whole.json"));
    let rounds = folder.model("whole.json").rounds();
    for done in [2, rounds - 2, rounds] {
        folder.run(&format!(
            "{train} --rounds {done} --checkpoint part.json --checkpoint-every 1 -o first.json"
        ));
        folder.run(&format!("{train} --checkpoint part.json --resume -o resumed.json"));
        assert!(folder.read("resumed.json") == folder.read("whole.json"), "after {done} of {rounds} rounds");
    }
}

#[test]
fn libsvm_rows_with_queries_train_a_ranker() {
    let folder = Folder::new();
    let rows: String = (0..60).map(|at| format!("{} qid:{} 1:{} 2:{at}\n", at % 3, at / 6, at % 3)).collect();
    folder.write("rows.txt", rows);
    assert!(folder.run("train rows.txt --rounds 3 -o m.json").1.contains("rank:ndcg"));
    assert_eq!(folder.run("eval m.json rows.txt --metric ndcg@3").0, "metric,value\nndcg@3,1.0\n");
}
