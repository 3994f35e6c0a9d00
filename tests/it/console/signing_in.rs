use super::*;

#[tokio::test]
async fn a_link_from_slack_signs_in_once() {
    let world = World::start().await;
    let link = slack_link(&world, BEN).await;
    assert!(link.starts_with(&format!("{}/console/sign-in?code=", world.url())), "{link}");

    let ben = Browser::following(&world, &link).await;

    assert_says(ben.visits("").await.is(200).words(), "ben Sign out");
    assert_says(Browser::signed_out(&world).uses(&link).await.is(401).words(), "already used");
}

#[tokio::test]
async fn the_link_is_in_no_notification_and_a_guest_gets_none() {
    let world = World::start().await;

    let answer = world.slack.command(BEN, "login").await;

    assert_says(answer.text(), "set `public_url`");
    assert_omits(answer.notification(), "code=");
    assert_says(world.slack.command(GUEST, "login").await.text(), "Only full members");
}

#[tokio::test]
async fn a_preview_of_a_link_does_not_use_it_up() {
    let world = World::start().await;
    let link = slack_link(&world, BEN).await;

    for method in [Method::HEAD, Method::GET, Method::GET] {
        let preview = Page::from("", http_client().request(method, &link)).await.is(200);
        assert!(!preview.headers.contains_key("set-cookie"));
    }

    Browser::following(&world, &link).await.visits("").await.is(200);
}

#[tokio::test]
async fn of_many_who_use_one_link_at_once_one_gets_in() {
    let world = World::start().await;
    let (link, stranger) = (slack_link(&world, BEN).await, Browser::signed_out(&world));

    let replies = futures_util::future::join_all((0..8).map(|_| stranger.uses(&link))).await;

    let mut statuses: Vec<_> = replies.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [303, 401, 401, 401, 401, 401, 401, 401]);
}

#[tokio::test]
async fn a_second_press_gets_the_same_session_and_nobody_else_does() {
    let world = World::start().await;
    let (link, browser) = (slack_link(&world, BEN).await, Browser::signed_out(&world));
    let (code, address) = (link.split_once("code=").unwrap().1, link.split_once("/console/").unwrap().1);
    let nonce = async || browser.visits(address).await.all(r#"name="nonce" value="(\w+)""#).remove(0);
    let (own, anothers) = (nonce().await, nonce().await);
    let press = async |nonce: &str| browser.posts("sign-in", &[("code", code), ("nonce", nonce)]).await;

    let (first, second) = tokio::join!(press(&own), press(&own));

    let cookie = first.is(303).header("set-cookie").to_owned();
    assert_eq!(second.is(303).header("set-cookie"), cookie);
    assert_says(press(&anothers).await.is(401).words(), "/signoff login");
    let signed_in = Browser { cookie: cookie.split(';').next().unwrap().to_owned(), ..browser.clone() };
    assert_says(signed_in.visits(address).await.words(), "Go on as ben");
    world.skip("10m");
    press(&own).await.is(401);
}

#[tokio::test]
async fn signing_in_goes_on_to_the_page_that_was_asked_for_and_to_no_other_site() {
    let world = World::start().await;
    let asked = Browser::signed_out(&world).visits("history?search=a%2Fb&kind=refund").await.is(401);
    let (name, value) = asked.header("set-cookie").split(';').next().unwrap().split_once('=').unwrap();

    for (value, place) in
        [(value, "./history?search=a%2Fb&kind=refund"), ("..%2F%2Fexample.test", "./"), ("a?%0A", "./")]
    {
        let browser = Browser { cookie: format!("{name}={value}"), ..Browser::signed_out(&world) };
        assert_eq!(browser.uses(&slack_link(&world, BEN).await).await.header("location"), place);
    }
}

#[tokio::test]
async fn two_servers_on_one_host_have_a_cookie_each_and_the_first_releases_still_works() {
    let (one, other) = (World::start().await, World::start().await);
    let (here, there) = (Browser::of(&one, BEN).await, Browser::of(&other, CAM).await);
    let ((name, secret), (other_name, _)) =
        (here.cookie.split_once('=').unwrap(), there.cookie.split_once('=').unwrap());

    assert_ne!(name, other_name);
    let page = Browser { cookie: format!("signoff={secret}"), ..here.clone() }.visits("").await.is(200);

    let left = here.posts("sign-out", &[("csrf", &page.field("csrf"))]).await;
    let ended =
        left.headers.get_all("set-cookie").iter().map(|line| line.to_str().unwrap().split("=;").next());
    assert_eq!(ended.flatten().collect::<Vec<_>>(), [name, "signoff"]);
}

#[tokio::test]
async fn a_slash_after_a_page_leads_to_the_page() {
    let world = World::start().await;
    let browser = Browser::signed_out(&world);

    assert_eq!(browser.visits("history/?search=a").await.is(303).header("location"), "../history?search=a");
    assert_eq!(browser.visits("admin/a/b").await.is(303).header("location"), "../../admin");
}

#[tokio::test]
async fn a_link_lasts_ten_minutes_and_a_session_twelve_hours() {
    let world = World::start().await;
    let (early, late) = (slack_link(&world, BEN).await, slack_link(&world, BEN).await);

    world.skip("9m 59s");
    let ben = Browser::following(&world, &early).await;
    world.skip("1s");
    assert_says(Browser::signed_out(&world).uses(&late).await.is(401).words(), "expired");

    world.skip("11h 59m");
    ben.visits("").await.is(200);
    world.skip("1m");
    assert_says(ben.visits("").await.is(401).words(), "/signoff login");
}

#[tokio::test]
async fn an_admin_on_the_host_can_end_a_session() {
    let world = World::setup().real_binary().start().await;
    let ben = Browser::of(&world, BEN).await;
    let listed = world.host_runs(&["token", "list", "--json"]).await.json();
    let [session] = &listed["tokens"].as_array().unwrap()[..] else { panic!("{listed:#}") };

    world.host_runs(&["token", "revoke", session["id"].as_str().unwrap()]).await.exits(0);

    ben.visits("").await.is(401);
}

#[tokio::test]
async fn the_cookie_is_out_of_reach_of_scripts_and_other_sites() {
    let world = World::start().await;

    let reply = Browser::signed_out(&world).uses(&slack_link(&world, BEN).await).await;

    let (_, attributes) = reply.header("set-cookie").split_once("; ").unwrap();
    assert_eq!(attributes, "Max-Age=43200; HttpOnly; SameSite=Lax");
}

#[tokio::test]
async fn under_an_https_address_links_go_there_and_the_cookie_is_secure() {
    let world = World::with("public_url = 'https://127.0.0.1:9/signoff/'").await;
    let link = slack_link(&world, BEN).await;
    assert!(link.starts_with("https://127.0.0.1:9/signoff/console/sign-in?code="), "{link}");

    let reply = Browser::signed_out(&world).uses(&link).await;

    let cookie = reply.header("set-cookie");
    assert!(cookie.starts_with("__Host-signoff-") && cookie.ends_with("; Secure"), "{cookie}");
    assert_eq!(reply.header("location"), "./");
}

#[tokio::test]
async fn signing_out_ends_the_session_on_the_server() {
    let world = World::start().await;
    let ben = Browser::of(&world, BEN).await;
    let csrf = ben.visits("").await.field("csrf");

    let reply = ben.posts("sign-out", &[("csrf", &csrf)]).await.is(303);

    assert_says(reply.header("set-cookie"), "Max-Age=0");
    ben.visits("").await.is(401);
}

#[tokio::test]
async fn a_session_survives_a_restart() {
    let world = World::start().await;
    let ben = Browser::of(&world, BEN).await;

    world.restart().await;

    ben.visits("").await.is(200);
}

#[tokio::test]
async fn signoff_ui_gives_a_person_a_session_that_ends_with_their_token() {
    let world = World::setup().without_slack().real_binary().start().await;
    let link = world.person("ben").runs(&["ui"]).await.output();
    assert!(link.starts_with(&world.url()), "{link}");
    let ben = Browser::following(&world, &link).await;
    ben.visits("").await.is(200);

    let tokens = world.host_runs(&["token", "list", "--json"]).await.output();
    let id = Regex::new(r"tok_\w+").unwrap().find(&tokens).unwrap().as_str();
    world.host_runs(&["token", "revoke", id]).await.exits(0);

    ben.visits("").await.is(401);
    assert_omits(world.log(), link.split_once("code=").unwrap().1);
}

#[tokio::test]
async fn an_agent_gets_no_link() {
    let world = World::start().await;

    assert_says(world.agent("support-bot").runs(&["ui"]).await.exits(1).stderr, "for people");
}

#[tokio::test]
async fn a_link_a_session_and_a_token_do_not_stand_in_for_each_other() {
    let world = World::start().await;
    let link = slack_link(&world, BEN).await;
    let (code, token) = (link.split_once("code=").unwrap().1, world.person("ben").token().await);
    let ben = Browser::of(&world, BEN).await;
    let session = ben.cookie.split_once('=').unwrap().1;

    for secret in [code, &token] {
        Browser { cookie: format!("signoff={secret}"), ..ben.clone() }.visits("").await.is(401);
    }
    for secret in [code, session] {
        world.bearer(secret).get("/v1/me").await.refused(401, "unauthenticated");
    }
    for secret in [session, &token] {
        ben.posts("sign-in", &[("code", secret)]).await.is(401);
    }
}

#[tokio::test]
async fn the_demo_prints_a_link_that_works() {
    let world = World::setup().socket_mode().stopped();
    let demo = Running::start(&mut world.installation().command(&["demo", "--channel", APPROVALS]));
    demo.prints("Waiting for a click").await;

    let printed = demo.stdout();
    let link = Regex::new(r"http://\S+code=\w+").unwrap().find(&printed).unwrap().as_str();

    assert_says(Page::from("", http_client().get(link)).await.is(200).words(), "in as you");
    demo.signal(rustix::process::Signal::INT);
    demo.finishes().await.exits(0);
}
