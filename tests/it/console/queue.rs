use super::*;

fn due_in(minutes: usize) -> Value {
    refund(120).with("ttl", format!("{minutes}m"))
}

#[tokio::test]
async fn of_eighty_the_most_urgent_is_first_and_nothing_else_is_pushed_off() {
    let world = World::setup().without_slack().start().await;
    let ana = Browser::following(&world, &world.person("ana").runs(&["ui"]).await.output()).await;
    world.target.answers(Answer::status(504));
    let unknown = world.person("ben").approves(&ask(&world, refund(7)).await).await;
    let leads = ask(&world, deploy()).await;
    let mut soonest_first = Vec::new();
    for minutes in 101..=180 {
        soonest_first.push(ask(&world, due_in(minutes)).await.id().to_owned());
    }
    world.settle().await;

    let first = ana.visits("").await;
    let second = ana.visits(first.link("Later")).await;

    let others = [unknown.id().to_owned(), leads.id().to_owned()];
    assert_eq!(first.listed(), [&soonest_first[..50], &others].concat());
    assert_eq!(second.listed(), [&soonest_first[50..], &others].concat());
    assert_says(first.words(), "Waiting on you 80");
    assert_says(second.words(), "51 to 80 of 80");
    assert_says(first.words(), "Outcome unknown 1");
    assert_eq!(ana.visits(first.link("deploy")).await.listed(), [leads.id()]);
}

/// The queue judges one gate for each cohort, and the API's list judges every gate.
#[tokio::test]
async fn the_counts_are_those_of_judging_every_gate() {
    let world = World::with(
        "kinds.refund.quorum = 2\nkinds.deploy.break_glass = ['eve']\n\
         [[rules]]\nname = 'large'\nkinds = ['refund']\nwhen = 'input.amount > 500'\nmode = 'wait'\napprovers = ['lead2']",
    )
    .await;
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..48 {
        let mut request =
            [refund(100 + round), refund(600 + round), deploy(), yes_or_no()][random.usize(..4)].clone();
        let someone = ["ana", "ben", "lead1", "eve"][random.usize(..4)];
        let gate = match random.usize(..4) {
            0 => world.person(someone).opens(request).await,
            choice => {
                request = [
                    request.clone().with("on_behalf_of", someone),
                    request.clone().with("barred", json!([someone])),
                    request,
                ][choice - 1]
                    .clone();
                ask(&world, request).await
            }
        };
        if random.bool() {
            world.person("cam").does("approve", &gate, json!({"digest": gate["digest"]})).await;
        }
        // The later ones are left for time to change, unswept.
        match round {
            24 => world.advance("61m").await,
            40 => world.skip("61m"),
            _ => {}
        }
    }

    for (name, user) in
        [("ana", ANA), ("ben", BEN), ("cam", CAM), ("eve", EVE), ("lead1", LEAD1), ("lead2", LEAD2)]
    {
        let page = Browser::of(&world, user).await.visits("").await;
        let counts = page.all(r#"(?:Waiting on you|Also open) <span class="count">(\d+)"#);
        let waiting = world.person(name).lists("waiting_on_me=true").await.len();
        let open = world.person(name).lists("state=pending,approved,running").await.len();

        let expected = [waiting, open - waiting].into_iter().filter(|count| *count > 0);
        assert_eq!(counts, expected.map(|count| count.to_string()).collect::<Vec<_>>(), "{name}");
    }
}

#[tokio::test]
async fn a_row_shows_how_far_a_quorum_has_got() {
    let world = World::with("kinds.refund.quorum = 2").await;
    world.person("cam").approves(&ask(&world, refund(120)).await).await;

    assert_says(Browser::of(&world, BEN).await.visits("").await.words(), "1 of 2 · 4h left");
}

#[tokio::test]
async fn next_goes_round_the_queue_by_deadline_and_keeps_to_its_kind() {
    let world = World::start().await;
    let (late, soon) = (ask(&world, due_in(30)).await, ask(&world, due_in(10)).await);
    let question = ask(&world, yes_or_no().with("ttl", "20m")).await;
    let ben = Browser::of(&world, BEN).await;
    let follow = async |page: &str, link: &str| {
        let address = ben.visits(page).await.link(link);
        ben.visits(address).await.is(303).header("location").trim_start_matches("./").to_owned()
    };

    assert_eq!(follow(soon.id(), "Next").await, question.id());
    assert_eq!(follow(soon.id(), "Previous").await, late.id());
    assert_eq!(follow(late.id(), "Next").await, soon.id());

    let among_refunds = |gate: &Gate| format!("{}?kind=refund", gate.id());
    let decided = ben.submits(&ben.visits(among_refunds(&soon)).await, &[APPROVE]).await.is(303);
    assert_eq!(decided.header("location"), format!("./{}", among_refunds(&soon)));
    assert_eq!(follow(&among_refunds(&soon), "Next gate").await, among_refunds(&late));
    assert_eq!(follow(&among_refunds(&late), "Next").await, "?kind=refund");
}

#[tokio::test]
async fn settled_gates_are_in_the_order_of_their_settling() {
    let world = World::start().await;
    let (older, newer) = (ask(&world, refund(120)).await, ask(&world, refund(30)).await);
    for gate in [&newer, &older] {
        world.advance("1m").await;
        world.person("ben").rejects(gate).await;
    }
    let ben = Browser::of(&world, BEN).await;

    for page in ["", "history"] {
        assert_eq!(ben.visits(page).await.listed(), [older.id(), newer.id()]);
    }
}
