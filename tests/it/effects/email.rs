use super::*;

const LOGIN: &str = "username = 'support'\npassword = '{{ secret.PAYMENTS_KEY }}'\nca_file = 'mail.pem'";

const TOKEN: &str = "username = 'support'\noauth_token = '{{ secret.PAYMENTS_KEY }}'\nca_file = 'mail.pem'";

/// aiosmtpd, as `mail_server.py` sets it up.
pub struct MailServer {
    process: Running,
    pub certificate: String,
    pub address: String,
}

impl MailServer {
    pub async fn start(mode: &str) -> Self {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let (certificate, pem) = (identity.cert.pem(), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&pem, identity.signing_key.serialize_pem() + &certificate).unwrap();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/effects/mail_server.py");
        let process =
            Running::start(tokio::process::Command::new("python3").args([script, mode]).arg(pem.path()));
        process.prints("}\n").await;
        let port = &serde_json::from_str::<Value>(&process.stdout()).unwrap()["port"];
        Self { process, certificate, address: format!("127.0.0.1:{port}") }
    }

    pub fn messages(&self) -> Vec<Value> {
        self.process.stdout().lines().skip(1).map_while(|line| serde_json::from_str(line).ok()).collect()
    }

    pub async fn only_message(&self) -> Value {
        let message = eventually("an email", async || self.messages().pop()).await;
        assert_eq!(self.messages().len(), 1);
        message
    }

    /// A world that sends through this server. `smtp` has `HOST` for its address.
    fn setup(&self, smtp: &str, keys: &str) -> Setup {
        let setup = sending_through(&smtp.replace("HOST", &self.address), keys);
        setup.file("mail.pem", &self.certificate).file("payments-key", "mail-password")
    }
}

fn sending_through(smtp: &str, keys: &str) -> Setup {
    let effect = "type = 'email'\nfrom = 'Acme <shop@example.com>'\nto = '{{ input.to }}'
                  subject = '{{ input.subject }}'\ntext = '{{ input.x }}'";
    let inputs = "kinds.job.inputs.to = { type = 'list', default = ['kim@example.org'] }
                  kinds.job.inputs.subject = { type = 'string', default = 'Hello' }";
    World::setup().with(&job_kind(&format!("{effect}\nsmtp = '{smtp}'\n{keys}"))).with(inputs)
}

#[tokio::test]
async fn a_mail_server_that_is_absent_or_mute_is_not_run() {
    let ((_kept, closed), (_also_kept, mute)) = (closed_port(), mute_port());
    for address in [closed, mute] {
        let world = sending_through(&format!("smtp://{address}"), "timeout = '3s'").start().await;
        assert_ended(&performed(&world, job()).await, "not_run", "No connection");
    }
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn one_message_reaches_every_recipient_as_written() {
    let mail = MailServer::start("plain").await;
    let keys = "cc = ['Lee <lee@example.org>', 'kim@example.org']\nbcc = 'archive@example.com'
                reply_to = 'help@example.com'";
    let world = mail.setup("smtp://HOST", keys).start().await;
    let text = format!("Grüße\n.\n..\r.\r\nRCPT TO:<eve@example.org>\n{}=41 ", "long ".repeat(400));
    let request = job().with_input("subject", "Café ☕").with_input("x", text.as_str());
    let gate = performed(&world, request.with_input("to", ["kim@example.org", "zoë@example.org"])).await;

    assert_ended(&gate, "succeeded", "250 Accepted for delivery");
    assert_eq!(gate["outcome"]["output"], "Queued as 42");
    let message = mail.only_message().await;
    assert_eq!(message["from"], "shop@example.com");
    assert_eq!(
        message["to"],
        json!(["kim@example.org", "zoë@example.org", "lee@example.org", "archive@example.com"])
    );
    assert_eq!(message["text"], text.replace("\r\n", "\n"));
    let headers = &message["headers"];
    assert_eq!(headers["Subject"], "Café ☕");
    assert_eq!(headers["Cc"], "Lee <lee@example.org>, kim@example.org");
    assert_eq!(headers["Reply-To"], "help@example.com");
    assert_eq!(headers["Message-ID"], format!("<{}@example.com>", gate.id()));
    assert_omits(headers.to_string(), "archive@");
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn both_sorts_of_tls_work_with_a_password_or_a_token_and_a_wrong_one_fails() {
    for (mode, smtp, login) in [
        ("tls", "smtps://HOST", LOGIN),
        ("starttls", "smtp://HOST?tls=required", LOGIN),
        ("starttls", "smtp://HOST?tls=required", TOKEN),
    ] {
        let mail = MailServer::start(mode).await;
        let world = mail.setup(smtp, login).start().await;
        assert_eq!(performed(&world, job()).await.state(), "succeeded");

        std::fs::write(world.path("payments-key"), "wrong-password").unwrap();
        let gate = performed(&world, job()).await;
        assert_ended(&gate, "failed", "535 Refused");
        assert_says(gate.text("/outcome/error"), "the login");
        mail.only_message().await;
    }
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn a_token_is_not_sent_to_a_server_that_takes_none() {
    let mail = MailServer::start("plain").await;
    let world = mail.setup("smtp://HOST", TOKEN).start().await;

    let gate = performed(&world, job()).await;

    assert_ended(&gate, "not_run", "No connection");
    assert_says(gate.text("/outcome/error"), "offers no XOAUTH2");
}

#[tokio::test]
async fn a_token_needs_a_username_and_encryption_and_takes_the_place_of_a_password() {
    for (smtp, keys, cause) in [
        ("smtps://mail.invalid", "oauth_token = 'x'".to_owned(), "oauth_token needs a username"),
        ("smtps://mail.invalid", format!("{TOKEN}\npassword = 'x'"), "keep one"),
        ("smtp://mail.invalid?tls=none", TOKEN.to_owned(), "unencrypted"),
    ] {
        let world = sending_through(smtp, &keys).stopped();
        assert_says(world.host_runs(&["check"]).await.exits(1).stderr, cause);
    }
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn the_greeting_names_the_senders_domain_unless_the_url_has_a_name() {
    for (smtp, from, name) in [
        ("smtp://HOST", "shop@example.com", "example.com"),
        ("smtp://HOST", "shop@bücher.example", "xn--bcher-kva.example"),
        ("smtp://HOST/gates.example.com", "shop@example.com", "gates.example.com"),
    ] {
        let mail = MailServer::start("plain").await;
        let world = mail.setup(smtp, "").with(&format!("kinds.job.effect.from = '{from}'")).start().await;

        performed(&world, job()).await;

        assert_eq!(mail.only_message().await["hello"], name);
    }
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn nothing_goes_to_a_server_that_cannot_prove_itself() {
    for (mode, cause) in [("starttls", "certificate"), ("plain", "offers no STARTTLS")] {
        let mail = MailServer::start(mode).await;
        let world = mail.setup("smtp://HOST?tls=required", "").start().await;
        let gate = performed(&world, job()).await;

        assert_ended(&gate, "not_run", "No connection");
        assert_says(gate.text("/outcome/error"), cause);
        assert!(mail.messages().is_empty());
    }
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn one_refused_recipient_means_that_nobody_gets_it() {
    let mail = MailServer::start("plain").await;
    let world = mail.setup("smtp://HOST", "").start().await;
    let gate = performed(&world, job().with_input("to", ["kim@example.org", "nobody@example.org"])).await;

    assert_ended(&gate, "failed", "550 Refused");
    assert_says(gate.text("/outcome/error"), "recipient 2 of 2");
    assert_omits(gate.text("/outcome/error"), "nobody@");
    assert_says(gate.text("/outcome/output"), "No mailbox for nobody@example.org");
    assert!(mail.messages().is_empty());
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn after_the_data_a_refusal_is_failed_and_silence_is_unknown() {
    for (subject, state) in [("refuse", "failed"), ("hang up", "unknown"), ("stay silent", "unknown")] {
        let mail = MailServer::start("plain").await;
        let world = mail.setup("smtp://HOST", "timeout = '3s'").start().await;
        assert_eq!(performed(&world, job().with_input("subject", subject)).await.state(), state);

        world.advance("24h").await;
        mail.only_message().await;
    }
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn a_kill_while_the_mail_server_holds_the_message_is_unknown() {
    let mail = MailServer::start("plain").await;
    let world = mail.setup("smtp://HOST", "").real_binary().start().await;
    let gate = approved(&world, job().with_input("subject", "stay silent")).await;
    mail.only_message().await;

    crash_leaves_unknown(&world, &gate).await;
    mail.only_message().await;
}
