use tlog_tiles::{check_record, check_tree};

use super::*;

fn key(seed: u8) -> Key {
    Key::from_seed("signoff/test", [seed; 32]).unwrap()
}

#[test]
fn the_root_is_that_of_rfc_6962s_reference_tree() {
    let leaves =
        ["", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f"];
    let mut tree = Frontier::empty();
    for leaf in leaves {
        tree.push(record_hash(&hex::decode(leaf).unwrap()));
    }
    assert_eq!(
        hex::encode(tree.root().0),
        "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328"
    );
}

#[test]
fn what_is_stored_with_the_leaves_gives_every_frontier_and_proof() {
    let (mut tree, mut stored, mut roots) = (Frontier::empty(), Vec::new(), Vec::new());
    for leaf in 0..21_u8 {
        stored.push(parse_hashes(&write_hashes(&tree.push(record_hash(&[leaf])))));
        roots.push(tree.root());
    }
    for (leaf, root) in (0..).zip(roots) {
        let work = |nodes: &Nodes| {
            (nodes.frontier(leaf + 1), nodes.consistency(leaf + 1, 21), nodes.inclusion(leaf, 21))
        };
        let mut nodes = Nodes::default();
        for node in Nodes::needed_by(work) {
            nodes.insert(node, stored[node.leaf as usize][usize::from(node.level)]);
        }
        let (frontier, consistency, inclusion) = work(&nodes);
        assert_eq!(frontier.unwrap().root(), root);
        check_tree(&consistency.unwrap(), 21, tree.root(), leaf + 1, root).unwrap();
        check_record(&inclusion.unwrap(), 21, tree.root(), leaf, stored[leaf as usize][0]).unwrap();
    }
}

#[test]
fn a_checkpoint_is_read_however_it_was_pasted_and_is_by_its_key_alone() {
    let mut tree = Frontier::empty();
    tree.push(record_hash(b"one"));
    let signed = Checkpoint::of("signoff/test".into(), &tree, Some(&key(1)));
    let text = signed.to_string();

    for pasted in [
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
        format!("Keep these 4 lines: {} Thanks", text.replace('\n', " ")),
        format!(">{}", text.replace('\n', "\n> ")),
        serde_json::json!({ "checkpoint": text }).to_string(),
        format!("```\n{text}```"),
    ] {
        assert_eq!(Checkpoint::find_in(&pasted).as_ref(), Some(&signed), "{pasted}");
    }
    assert!(signed.is_signed_by(&[key(2).public, key(1).public]));
    assert!(!signed.is_signed_by(&[key(2).public]));
    assert!(!Checkpoint::find_in(&text.replace("\n1\n", "\n2\n")).unwrap().is_signed_by(&[key(1).public]));
}
