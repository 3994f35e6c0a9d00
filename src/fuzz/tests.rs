use std::path::{Path, PathBuf};

use super::{TARGETS, Target};

/// For each seed, unless `SIGNOFF_TEST_CHANGES` asks for more.
const CHANGES: usize = 10;

fn seeds() -> Vec<(Target, PathBuf, String)> {
    let mut seeds = Vec::new();
    for (name, target) in TARGETS {
        for seed in Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name).read_dir().unwrap() {
            let path = seed.unwrap().path();
            seeds.push((target, path.clone(), std::fs::read_to_string(path).unwrap()));
        }
    }
    seeds
}

#[test]
fn every_seed_passes_and_is_accepted_unless_its_name_says_otherwise() {
    for (target, path, text) in seeds() {
        let is_to_be_refused = path.file_name().unwrap().to_string_lossy().starts_with("refused");
        assert_eq!(target(&text).is_none(), is_to_be_refused, "{path:?}");
    }
}

/// A shallow search that needs no instrumented build.
#[test]
fn no_small_change_to_a_seed_shows_a_fault() {
    let changes = std::env::var("SIGNOFF_TEST_CHANGES").map_or(CHANGES, |count| count.parse().unwrap());
    let mut faults = Vec::new();
    for (target, path, text) in seeds() {
        let mut random = fastrand::Rng::with_seed(1);
        for changed in std::iter::repeat_with(|| changed(&text, &mut random)).take(changes) {
            if std::panic::catch_unwind(|| target(&changed)).is_err() {
                faults.push((path.clone(), changed));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// A few characters give way to others of the text, or to an odd one.
fn changed(text: &str, random: &mut fastrand::Rng) -> String {
    let mut characters: Vec<_> = text.chars().collect();
    let [place, source] = [(); 2].map(|()| {
        let start = random.usize(..characters.len());
        start..characters.len().min(start + random.usize(..4))
    });
    let others = match random.bool() {
        true => characters[source].to_vec(),
        false => Vec::from_iter(
            random.choice(Vec::from_iter("\0\n\t \"'\\{[<@%/.-09éİ\u{301}\u{202e}\u{a0}返😀".chars())),
        ),
    };
    characters.splice(place, others);
    characters.into_iter().collect()
}
