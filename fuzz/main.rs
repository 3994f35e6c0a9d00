//! Gives libFuzzer the target that `fuzz/run.sh` names.
#![no_main]

use std::sync::LazyLock;

use signoff::fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("SIGNOFF_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|(name, _)| *name == wanted).expect("SIGNOFF_FUZZ_TARGET should name a target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(text) = str::from_utf8(bytes) {
        TARGET(text);
    }
});
