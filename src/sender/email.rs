//! One message by SMTP, to all of its recipients or to none.
//!
//! The conversation is led step by step. Until the server has the message's last line it delivers
//! nothing, so any refused recipient ends the attempt, and only silence after that line is `unknown`.

use std::error::Error as _;
use std::time::Duration;

use lettre::address::Envelope;
use lettre::message::header::{self, ContentTransferEncoding, ContentType};
use lettre::message::{Body, Mailbox, Mailboxes, Message, SinglePart};
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS, Mechanism};
use lettre::transport::smtp::client::{AsyncSmtpConnection, Certificate, CertificateStore, TlsParameters};
use lettre::transport::smtp::commands::{Auth, Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{ClientId, Extension, MailParameter};
use tokio::time::{timeout, timeout_at};
use url::Host;

use super::Finding;
use crate::call::{Attempt, read_ca_file, unusable_ca_file};

use crate::gate::action::{EmailAction, Encryption, Relay, Text};

const UNBUILT: &str = "Cannot build the email";

/// The reply by which a server asks for more of a login.
const CHALLENGE: u16 = 334;

/// The outcome is known by then, and waits no longer than this for a polite goodbye.
const QUIT_TIMEOUT: Duration = Duration::from_millis(250);

pub async fn send(action: &EmailAction, id: &str, attempt: &Attempt<'_>) -> Result<Finding, Finding> {
    let message = compose(action, id, attempt)?;
    let opening = async {
        let mut server = connect(action, message.envelope(), attempt).await?;
        address(&mut server, message.envelope()).await?;
        Ok::<_, Finding>(server)
    };
    let too_slow = "Nothing was sent: the mail server was not ready within the timeout.";
    let opened = timeout_at(attempt.deadline, opening).await;
    let mut server = opened.map_err(|_| Finding::not_run("No connection", too_slow))??;

    attempt.check_time()?;
    let finding = match timeout_at(attempt.deadline, server.message(&message.formatted())).await {
        Ok(Ok(reply)) => Finding::succeeded(format!("{} Accepted for delivery", reply.code()))
            .with_status(u16::from(reply.code()))
            .with_output(reply.message().collect::<Vec<_>>().join("\n")),
        Ok(Err(error)) if error.status().is_some() => stopped("the message")(error),
        Ok(Err(_)) | Err(_) => {
            return Err(Finding::unknown("No answer", "The mail server got the message and did not answer."));
        }
    };
    timeout(QUIT_TIMEOUT, server.abort()).await.ok();
    Ok(finding)
}

fn compose(action: &EmailAction, id: &str, attempt: &Attempt<'_>) -> Result<Message, Finding> {
    let unbuilt = |why: &dyn std::error::Error| Finding::not_run(UNBUILT, format!("{why}."));
    let mailbox = |text: &Text| attempt.secrets.fill(text)?.parse::<Mailbox>().map_err(|why| unbuilt(&why));
    let mailboxes = |list: &[Text]| list.iter().map(mailbox).collect::<Result<Mailboxes, _>>();
    let (from, to, cc) = (mailbox(&action.from)?, mailboxes(&action.to)?, mailboxes(&action.cc)?);

    let mut recipients = Vec::new();
    for Mailbox { email, .. } in to.iter().chain(cc.iter()).chain(mailboxes(&action.bcc)?.iter()) {
        if !recipients.contains(email) {
            recipients.push(email.clone());
        }
    }
    let mut message = Message::builder()
        .envelope(Envelope::new(Some(from.email.clone()), recipients).map_err(|why| unbuilt(&why))?)
        .message_id(Some(format!("<{id}@{}>", from.email.domain())))
        .from(from)
        .subject(attempt.secrets.fill(&action.subject)?);
    if !action.to.is_empty() {
        message = message.header(header::To::from(to));
    }
    if !action.cc.is_empty() {
        message = message.header(header::Cc::from(cc));
    }
    if !action.reply_to.is_empty() {
        message = message.header(header::ReplyTo::from(mailboxes(&action.reply_to)?));
    }
    // Encoded even when it is ASCII, so that no lone carriage return can end the message early.
    let text = attempt.secrets.fill(&action.text)?;
    let body = Body::new_with_encoding(text, ContentTransferEncoding::QuotedPrintable)
        .map_err(|_| Finding::not_run(UNBUILT, "The text cannot be encoded."))?;
    message
        .singlepart(SinglePart::builder().header(ContentType::TEXT_PLAIN).body(body))
        .map_err(|why| unbuilt(&why))
}

/// Connects, encrypts and logs in.
async fn connect(
    action: &EmailAction,
    envelope: &Envelope,
    attempt: &Attempt<'_>,
) -> Result<AsyncSmtpConnection, Finding> {
    let fill = |text| attempt.secrets.fill(text);
    let login = match action.username.as_ref().zip(action.password.as_ref().or(action.oauth_token.as_ref())) {
        Some((username, secret)) => Some((fill(username)?, fill(secret)?)),
        None => None,
    };
    let relay = Relay::parse(&fill(&action.smtp)?, login)
        .map_err(|why| Finding::not_run(UNBUILT, format!("smtp {why}")))?;
    let (from_start, after_greeting) = match relay.encryption {
        Encryption::Tls => (Some(tls(action, &relay).await?), None),
        Encryption::StartTls => (None, Some(tls(action, &relay).await?)),
        Encryption::None => (None, None),
    };

    let hello =
        relay.hello_name.map(ClientId::Domain).or_else(|| senders_domain(envelope)).unwrap_or_default();
    let address = (relay.host, relay.port);
    let connecting = AsyncSmtpConnection::connect_tokio1(address, None, &hello, from_start, None);
    let mut server = connecting.await.map_err(stopped("the connection"))?;
    if let Some(tls) = after_greeting {
        if !server.can_starttls() {
            let fix = "Nothing was sent: the mail server offers no STARTTLS. \
                       Use smtps://, or add ?tls=none to send without encryption.";
            return Err(Finding::not_run("No connection", fix));
        }
        server.starttls(tls, &hello).await.map_err(stopped("STARTTLS"))?;
    }
    match relay.login.map(Credentials::from) {
        Some(login) if action.oauth_token.is_some() => log_in_with_token(&mut server, login).await?,
        Some(login) => drop(server.auth(DEFAULT_MECHANISMS, &login).await.map_err(stopped("the login"))?),
        None => {}
    }
    Ok(server)
}

/// Our name in `EHLO`, unless the admin gives one. Relays turn away loopback and a container's bare
/// host name, while this is a real domain, and the same on every node.
fn senders_domain(envelope: &Envelope) -> Option<ClientId> {
    Some(match Host::parse(envelope.from()?.domain()).ok()? {
        Host::Domain(ascii) => ClientId::Domain(ascii),
        Host::Ipv4(address) => ClientId::Ipv4(address),
        Host::Ipv6(address) => ClientId::Ipv6(address),
    })
}

/// Gmail meets a bad token with a challenge, and gives its refusal once that has had an empty answer.
/// lettre's own login would stop at the challenge, and lose the reason.
async fn log_in_with_token(server: &mut AsyncSmtpConnection, login: Credentials) -> Result<(), Finding> {
    if !server.server_info().supports_auth_mechanism(Mechanism::Xoauth2) {
        let fix =
            "Nothing was sent: the mail server offers no XOAUTH2. Use password in place of oauth_token.";
        return Err(Finding::not_run("No connection", fix));
    }
    let exchange = async {
        if server.command(Auth::new(Mechanism::Xoauth2, login, None)?).await?.has_code(CHALLENGE) {
            server.command("\r\n").await?;
        }
        Ok(())
    };
    exchange.await.map_err(stopped("the login"))
}

async fn tls(action: &EmailAction, relay: &Relay) -> Result<TlsParameters, Finding> {
    let mut tls = TlsParameters::builder(relay.host.clone());
    if let Some(path) = &action.ca_file {
        let roots = Certificate::from_pem(&read_ca_file(path).await?).map_err(unusable_ca_file)?;
        tls = tls.certificate_store(CertificateStore::None).add_root_certificate(roots);
    }
    tls.build_rustls().map_err(stopped("the set-up of TLS"))
}

/// Names the sender and every recipient, and gets leave to send the message.
async fn address(server: &mut AsyncSmtpConnection, envelope: &Envelope) -> Result<(), Finding> {
    let is_ascii = envelope.to().iter().chain(envelope.from()).all(|address| address.to_string().is_ascii());
    if !is_ascii && !server.server_info().supports_feature(Extension::SmtpUtfEight) {
        let why = "Nothing was sent: an address is not ASCII, and the mail server lacks SMTPUTF8.";
        return Err(Finding::not_run(UNBUILT, why));
    }
    let options = if is_ascii { Vec::new() } else { vec![MailParameter::SmtpUtfEight] };
    server.command(Mail::new(envelope.from().cloned(), options)).await.map_err(stopped("the sender"))?;
    for (index, recipient) in envelope.to().iter().enumerate() {
        let step = format!("recipient {} of {}", index + 1, envelope.to().len());
        server.command(Rcpt::new(recipient.clone(), Vec::new())).await.map_err(stopped(&step))?;
    }
    server.command(Data).await.map(drop).map_err(stopped("the message"))
}

/// The finding for an error at `step` that leaves the message certainly undelivered.
fn stopped(step: &str) -> impl Fn(Error) -> Finding {
    move |error| {
        let cause = error.source().map(ToString::to_string).unwrap_or_default();
        let broke = |why| format!("Nothing was sent: {step} failed ({why}). Check smtp and ca_file.");
        match error.status() {
            Some(code) => {
                let why = format!("The mail server refused {step}, so the message went to nobody.");
                Finding::refused(format!("{code} Refused"), why)
                    .with_status(u16::from(code))
                    .with_output(cause)
            }
            None if error.is_response() => {
                Finding::not_run("No connection", broke("no SMTP reply came")).with_output(cause)
            }
            None => Finding::not_run("No connection", broke(&cause)),
        }
    }
}
