//! Events from before there was a log. They are bound to their gates as those stand when they are sealed.

use std::collections::HashMap;

use super::{Result, Sealing};
use crate::gate::{ActorType, Event, GateId};
use crate::record::{Binding, Entry};
use crate::store::{Inheritance, Written, document, fitting};

impl Sealing {
    /// Fills in each event's binding and veil, and returns those that have either.
    pub(super) async fn inherit(&self, events: &mut [Written]) -> Result<Vec<Inheritance>> {
        let mut by_gate = HashMap::<GateId, Vec<(&mut Written, Event)>>::new();
        for written in events.iter_mut() {
            (written.entry.binding, written.entry.veil) = (None, None);
            if let Some((gate, event)) =
                written.entry.gate.clone().zip(document::decode(&written.entry.document).ok())
            {
                by_gate.entry(gate).or_default().push((written, event));
            }
        }
        let found = if by_gate.is_empty() {
            Vec::new()
        } else {
            self.store.find_each(&Vec::from_iter(by_gate.keys())).await?
        };
        let mut rest = found.as_slice();
        while !rest.is_empty() {
            let batch = fitting(rest);
            // The gates first. One that changes meanwhile then attests its earlier state by itself.
            let gates = self.store.load(batch).await?;
            let last_events = self.store.last_inherited_events(batch).await?;
            for gate in &gates {
                for (written, event) in by_gate.remove(&gate.id).unwrap_or_default() {
                    let mut binding = Binding::of(&event, gate);
                    if last_events.contains(&written.id) {
                        binding.attest(gate);
                    }
                    (written.entry.binding, written.entry.veil) =
                        (binding.text(), Entry::veil_for(&event, gate));
                }
            }
            rest = &rest[batch.len()..];
        }
        // Of a gate that cannot be read, nobody can say which words are private.
        for (written, event) in by_gate.into_values().flatten() {
            written.entry.veil =
                (event.note.is_some() && event.actor.r#type != ActorType::System).then(Entry::new_veil);
        }
        let changed = events.iter().filter(|it| it.entry.binding.is_some() || it.entry.veil.is_some());
        Ok(changed.map(|it| Inheritance(it.id, it.entry.binding.clone(), it.entry.veil.clone())).collect())
    }
}
