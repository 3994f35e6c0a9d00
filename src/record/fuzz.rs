//! The fuzz targets for the files that `signoff verify` reads. Their seeds come from the one log here, which is all
//! that its key has signed. So whatever passes for that key's must be part of it.

use std::sync::LazyLock;

use super::{Binding, Checkpoint, Entry, ExportCheck, Frontier, Key, PublicKey, RunProof, record_hash, stub};

const ORIGIN: &str = "signoff/fuzz";

/// The one leaf that retention has deleted.
const DELETED: u64 = 1;

struct Log {
    leaves: Vec<String>,
    checkpoint: Checkpoint,
    keys: [PublicKey; 1],
}

static LOG: LazyLock<Log> = LazyLock::new(|| {
    let leaf = |number: u64, binding: Binding| {
        let (gate, document) =
            (Some(format!("gate_{number}").as_str().into()), r#"{"type":"opened"}"#.to_owned());
        Entry { gate, document, binding: binding.text(), veil: None, mac: None }.leaf(number, None)
    };
    let mut leaves: Vec<_> = (0..4).map(|number| leaf(number, Binding::default())).collect();
    let deleted = record_hash(leaves[DELETED as usize].as_bytes()).to_string();
    leaves.push(leaf(4, Binding::deleting([("gate_1".into(), vec![deleted])].into())));

    let mut tree = Frontier::empty();
    for leaf in &leaves {
        tree.push(record_hash(leaf.as_bytes()));
    }
    let key = Key::from_seed(ORIGIN, [1; 32]).expect("the origin should be a key's name");
    Log { leaves, checkpoint: Checkpoint::of(ORIGIN.to_owned(), &tree, Some(&key)), keys: [key.public] }
});

/// Each checkpoint that is found in the text reads back as it is printed, and a changed one is not the key's.
pub fn checkpoint(text: &str) -> Option<()> {
    let mut is_any_signed = false;
    for found in Checkpoint::all_in(text) {
        // Nothing is printed for a name that no note can hold.
        let printed = found.to_string();
        assert!(printed.is_empty() || Checkpoint::find_in(&printed).as_ref() == Some(&found), "{printed}");
        if found.is_signed_by(&LOG.keys) {
            let Checkpoint { origin, size, root, .. } = &LOG.checkpoint;
            assert_eq!((&found.origin, &found.size, &found.root), (origin, size, root));
            is_any_signed = true;
        }
    }
    is_any_signed.then_some(())
}

/// An export that passes has the log's own leaves, byte for byte and with no gap.
pub fn export(text: &str) -> Option<()> {
    let mut check = ExportCheck::new(&LOG.keys, std::slice::from_ref(&LOG.checkpoint));
    text.lines().try_for_each(|line| check.read(line)).and_then(|()| check.finish()).ok()?;

    let lines: Vec<_> = text.lines().filter(|line| serde_json::from_str::<RunProof>(line).is_err()).collect();
    assert_eq!(lines.len(), check.leaves.clone().count());
    for (number, line) in check.leaves.zip(lines) {
        let leaf = &LOG.leaves[number as usize];
        let is_its_stub = line == stub(number, record_hash(leaf.as_bytes()));
        assert!(line == leaf || (is_its_stub && number == DELETED), "{line}");
    }
    Some(())
}
