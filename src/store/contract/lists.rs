//! Every scope, stage and filter of a list.

use super::*;
use crate::gate::{GateId, Status};
use crate::store::listing::Listing;

/// Four gates that differ in all that a list can ask about. Each is known by its index.
async fn four_gates() -> (Nodes, [StoredGate; 4]) {
    let nodes = Nodes::start().await;
    let approved = nodes.open_with("refund", |gate| gate.gate.subject = Some("order:é_1".into())).await;
    let approved = nodes.commit(nodes.approval(&approved, "ana")).await;
    let by_a_person = |gate: &mut StoredGate| {
        gate.gate.requester = Actor::person("bot", "bot");
        gate.gate.subject = Some("Order:éa".into());
        gate.gate.barred = vec![person("cam")];
    };
    let rejected = nodes.open_with("deploy", by_a_person).await;
    let rejected = nodes.commit(nodes.rejection(&rejected, "anabel")).await;
    let escalated = nodes.open_with("deploy", |gate| gate.gate.on_behalf_of = Some(person("cam"))).await;
    nodes.clock.advance(600 * SECOND);
    let escalated = nodes.commit(nodes.step(&escalated, Command::Tick)).await;
    let owned = nodes.open_with("question", |gate| gate.gate.owner = Some("shepherd".into())).await;
    (nodes, [approved, rejected, escalated, owned])
}

#[tokio::test]
async fn every_scope_stage_and_filter_combine_newest_first() {
    let (nodes, gates) = four_gates().await;
    let id = |index: usize| gates[index].id.clone();
    let scopes: [(Scope, &[usize]); 8] = [
        (Scope::All, &[3, 2, 1, 0]),
        (Scope::OpenedBy(Actor::agent("bot")), &[3, 2, 0]),
        (Scope::Kind("deploy".into()), &[2, 1]),
        (Scope::PendingOf("deploy".into()), &[2]),
        (Scope::Naming(person("cam")), &[2, 1]),
        (Scope::Naming(Actor::agent("shepherd")), &[3]),
        (Scope::PutTo("leads".into()), &[2]),
        (Scope::PutTo("nobody".into()), &[]),
    ];
    let stages: [(Stage, &[usize]); 4] = [
        (Stage::Any, &[3, 2, 1, 0]),
        (Stage::Stored(Status::Pending), &[3, 2]),
        (Stage::Stored(Status::Rejected), &[1]),
        (Stage::DueBy(gates[3].due_at().unwrap()), &[3, 0]),
    ];
    let none = Filter::default;
    let subject = |prefix: &str| Filter { subject_prefix: Some(prefix.into()), ..none() };
    let decider = |name: &str| Filter { decided_by: Some(name.into()), ..none() };
    let filters: [(Filter, &[usize]); 14] = [
        (none(), &[3, 2, 1, 0]),
        (Filter { kind: Some("refund".into()), ..none() }, &[0]),
        (Filter { requesters: vec![Actor::person("bot", "bot"), Actor::agent("other")], ..none() }, &[1]),
        (subject("order:"), &[0]),
        (subject("Order:é_"), &[]),
        (subject("%"), &[]),
        (decider("ana"), &[0]),
        (decider("U0ANABEL"), &[1]),
        (decider("an"), &[]),
        (Filter { since: Some(gates[2].opened_at), ..none() }, &[3, 2]),
        (Filter { until: Some(gates[2].opened_at), ..none() }, &[1, 0]),
        (Filter { id_prefix: Some(id(2).as_str()[..20].into()), ..none() }, &[2]),
        (Filter { before: Some(id(2)), ..none() }, &[1, 0]),
        (Filter { before: Some(id(3)), since: Some(gates[1].opened_at), ..none() }, &[2, 1]),
    ];

    for (scope, in_scope) in &scopes {
        for (stage, in_stage) in stages {
            for (filter, passing) in &filters {
                let mut expected = in_scope.to_vec();
                expected.retain(|index| in_stage.contains(index) && passing.contains(index));
                let found = nodes.b.candidates(scope, stage, filter, 10).await.unwrap().gates;
                let index_of = |found: &StoredGate| gates.iter().position(|gate| gate == found).unwrap();
                let listed: Vec<_> = found.iter().map(index_of).collect();
                assert_eq!(listed, expected, "{scope:?} {stage:?} {filter:?}");
                let by_the_shortest_index = Listing { store: &nodes.b, scope, stage, filter }.find(10, 0);
                let ids: Vec<_> =
                    by_the_shortest_index.await.unwrap().into_iter().map(|one| one.id).collect();
                assert_eq!(
                    ids,
                    Vec::from_iter(expected.into_iter().map(id)),
                    "{scope:?} {stage:?} {filter:?}"
                );
            }
        }
    }
}

#[tokio::test]
async fn a_limit_keeps_the_newest() {
    let (nodes, [.., third, fourth]) = four_gates().await;

    let page = nodes.b.candidates(&Scope::All, Stage::Any, &Filter::default(), 2).await.unwrap().gates;

    assert_eq!(page, [fourth, third]);
}

#[tokio::test]
async fn a_subject_or_a_decider_is_found_whichever_index_is_read() {
    let nodes = Nodes::start().await;
    let mut gates = Vec::new();
    for (index, name) in ["ana", "ben", "ana", "cam", "ben", "ben", "ben", "ben"].into_iter().enumerate() {
        let vary = |gate: &mut StoredGate| {
            gate.gate.subject = Some(format!("{name}:{}", index % 3));
            gate.gate.barred = Vec::from_iter((index % 4 < 3).then(|| person("dee")));
        };
        let gate = nodes.open_with(["refund", "deploy"][index % 2], vary).await;
        gates.push((nodes.commit(nodes.rejection(&gate, name)).await, name, index));
    }
    let scopes: [(Scope, &[usize]); 3] = [
        (Scope::All, &[0, 1, 2, 3, 4, 5, 6, 7]),
        (Scope::Kind("deploy".into()), &[1, 3, 5, 7]),
        (Scope::Naming(person("dee")), &[0, 1, 2, 4, 5, 6]),
    ];

    for ((scope, in_scope), name) in
        scopes.iter().flat_map(|scope| ["ana", "ben", "cam", "eve"].map(|name| (scope, name)))
    {
        let theirs = gates.iter().rev().filter(|(_, by, index)| *by == name && in_scope.contains(index));
        let expected: Vec<_> = theirs.map(|(gate, ..)| &gate.id).take(3).collect();
        let by_subject = Filter { subject_prefix: Some(format!("{name}:")), ..Filter::default() };
        let by_decider = Filter { decided_by: Some(name.into()), ..Filter::default() };
        for (filter, recent) in
            (0..=gates.len()).flat_map(|recent| [(&by_subject, recent), (&by_decider, recent)])
        {
            let listing = Listing { store: &nodes.b, scope, stage: Stage::Any, filter };
            let found = listing.find(3, recent).await.unwrap();
            assert_eq!(
                found.iter().map(|one| &one.id).collect::<Vec<_>>(),
                expected,
                "{scope:?} {filter:?} {recent}"
            );
        }
    }
}

#[tokio::test]
async fn until_finds_a_gate_that_was_opened_after_the_clock_was_set_back() {
    let nodes = Nodes::start().await;
    let early = nodes.open("deploy").await;
    let tomorrow = GateId::first_at(nodes.clock.now() + 86_400 * SECOND);
    let late = nodes.open_with("deploy", |gate| gate.gate.id = tomorrow).await;
    let until = Some(nodes.open("deploy").await.opened_at);

    let found = nodes.b.candidates(&Scope::All, Stage::Any, &Filter { until, ..Filter::default() }, 10).await;

    assert_eq!(found.unwrap().gates, [late, early]);
}
