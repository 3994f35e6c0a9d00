//! An `http` call: one request.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;

use super::form::Form;
use super::template::{BadKey, Piece, Slot, Template};
use super::text::{Escape, Text};
use super::tree::Tree;
use super::values::Values;
use crate::gate::{Audience, InputError, duration};

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

const ENDS_ORIGIN: [char; 3] = ['/', '?', '#'];

/// Headers that say where a request goes or where it ends.
const FRAMING_HEADERS: [&str; 2] = ["content-length", "transfer-encoding"];

/// What a request is for, which sets its defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Usage {
    #[default]
    Effect,
    Lookup,
    Errand,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpTemplate {
    /// Default: POST, or for a lookup GET.
    method: Option<String>,
    url: Template,
    #[serde(default)]
    headers: IndexMap<String, Template>,
    json: Option<Tree>,
    form: Option<Tree>,
    body: Option<Template>,
    basic_auth: Option<BasicAuth<Template>>,
    #[serde(default, deserialize_with = "duration::deserialize_optional")]
    pub(super) timeout: Option<Duration>,
    /// A CEL condition on `response`. Default: any 2xx.
    pub success_when: Option<String>,
    pub ca_file: Option<PathBuf>,
    #[serde(skip)]
    pub(super) usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BasicAuth<T> {
    pub username: T,
    pub password: Option<T>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HttpCall {
    pub method: String,
    pub url: Text,
    pub headers: Vec<(String, Text)>,
    pub basic_auth: Option<BasicAuth<Text>>,
    pub body: Option<HttpBody>,
    pub timeout: Option<Duration>,
    pub success_when: Option<String>,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HttpBody {
    Text(Text),
    /// Encoded when sent, so that approvers can read the values.
    Form(Form),
}

impl HttpTemplate {
    pub(super) fn of_a_server(
        url: Template,
        headers: IndexMap<String, Template>,
        ca_file: Option<PathBuf>,
        timeout: Option<Duration>,
    ) -> Self {
        let (method, json, form, body, basic_auth, success_when) = Default::default();
        Self {
            method,
            url,
            headers,
            json,
            form,
            body,
            basic_auth,
            timeout,
            success_when,
            ca_file,
            usage: Usage::Errand,
        }
    }

    pub(super) fn templates(&self) -> Vec<(&'static str, &Template, Slot)> {
        let mut all = vec![("url", &self.url, Slot::Required)];
        for (name, value) in &self.headers {
            let slot = if name.eq_ignore_ascii_case("host") { Slot::AdminOnly } else { Slot::Keyed };
            all.push(("headers", value, slot));
        }
        for (key, tree) in [("json", &self.json), ("form", &self.form)] {
            let templates = tree.iter().flat_map(|tree| tree.templates(Slot::Required));
            all.extend(templates.map(|(template, slot)| (key, template, slot)));
        }
        all.extend(self.body.iter().map(|body| ("body", body, Slot::Required)));
        let credentials =
            self.basic_auth.iter().flat_map(|auth| auth.password.iter().chain([&auth.username]));
        all.extend(credentials.map(|credential| ("basic_auth", credential, Slot::AdminOnly)));
        all
    }

    pub(super) fn check(&self) -> Result<(), BadKey> {
        if !METHODS.contains(&self.method().as_str()) {
            return Err(BadKey::new("method", format!("must be one of {}", METHODS.join(", "))));
        }
        let bodies =
            [("json", self.json.is_some()), ("form", self.form.is_some()), ("body", self.body.is_some())];
        let mut given = bodies.into_iter().filter_map(|(key, is_given)| is_given.then_some(key));
        if let Some((first, second)) = given.next().zip(given.next()) {
            return Err(BadKey::new(first, format!("and {second} each give the request's body; keep one")));
        }
        if self.form.as_ref().is_some_and(|form| !matches!(form, Tree::Table(_))) {
            return Err(BadKey::new("form", "must be a table"));
        }
        for (name, value) in &self.headers {
            let is_broken =
                |piece: &Piece| matches!(piece, Piece::Literal(text) if text.contains(char::is_control));
            if http::HeaderName::try_from(name).is_err() || value.0.iter().any(is_broken) {
                return Err(BadKey::new("headers", format!("has {name:?}, which is not a valid header")));
            }
            if FRAMING_HEADERS.contains(&name.to_ascii_lowercase().as_str()) {
                let problem = format!("has {name}, which is worked out from the body; remove it");
                return Err(BadKey::new("headers", problem));
            }
        }
        self.check_url()
    }

    fn check_url(&self) -> Result<(), BadKey> {
        // A URL parser drops these or reads them as `/`, so an input beside one could make a `..` segment.
        let is_misread = |c: char| c == '\\' || c == ' ' || c.is_control();
        if self.url.0.iter().any(|piece| matches!(piece, Piece::Literal(text) if text.contains(is_misread))) {
            let problem = "has a space, backslash or control character; percent-encode it, as in %20";
            return Err(BadKey::new("url", problem));
        }
        let (origin, _) = self.split_url();
        if let Some(name) = origin.names().next() {
            return Err(BadKey::new(
                "url",
                format!("has {name} in its scheme, host or port; inputs go after the first /"),
            ));
        }
        let Some(origin) = origin.constant() else { return Ok(()) };
        match url::Url::parse(&origin) {
            Ok(url) if url.password().is_some() => Err(BadKey::new(
                "url",
                "holds a password, which cards would show; set basic_auth, with a secret",
            )),
            Ok(url) if matches!(url.scheme(), "http" | "https") && origin.contains("://") => Ok(()),
            _ => Err(BadKey::new("url", "must start with https:// or http:// and a host")),
        }
    }

    /// Scheme, host and port, and then the rest. A secret may stand for the start of the URL.
    fn split_url(&self) -> (Template, Template) {
        let mut origin = self.url.0.clone();
        for (index, piece) in self.url.0.iter().enumerate() {
            let Piece::Literal(text) = piece else { continue };
            let scheme_ends = text.find("://").filter(|&at| !text[..at].contains(ENDS_ORIGIN));
            let host_starts = scheme_ends.map_or(0, |at| at + 3);
            let Some(host_length) = text[host_starts..].find(ENDS_ORIGIN) else { continue };
            let (head, tail) = text.split_at(host_starts + host_length);
            let mut rest = origin.split_off(index);
            origin.push(Piece::Literal(head.to_owned()));
            rest[0] = Piece::Literal(tail.to_owned());
            return (Template(origin), Template(rest));
        }
        (Template(origin), Template(Vec::new()))
    }

    fn method(&self) -> String {
        self.method
            .as_deref()
            .unwrap_or(if self.usage == Usage::Lookup { "GET" } else { "POST" })
            .to_ascii_uppercase()
    }

    pub(super) fn build(&self, values: &Values) -> Result<HttpCall, InputError> {
        let mut headers = Vec::new();
        for (name, value) in self.headers.iter().filter(|(_, value)| !value.is_absent(values)) {
            headers.push((name.clone(), value.render_line(values)?));
        }
        let (body, content_type) = self.build_body(values)?.unzip();
        // Under the effect's key, a target could take another call for the effect, and replay its answer.
        let key = (self.usage == Usage::Effect).then(|| values.gate.as_str());
        for (name, value) in [("Content-Type", content_type), ("Idempotency-Key", key)] {
            if let Some(value) = value.filter(|_| self.header(name).is_none()) {
                headers.push((name.to_owned(), value.into()));
            }
        }
        let build_auth = |auth: &BasicAuth<Template>| {
            let password = auth.password.as_ref().map(|password| password.render_text(values)).transpose()?;
            Ok::<_, InputError>(BasicAuth { username: auth.username.render_text(values)?, password })
        };
        Ok(HttpCall {
            method: self.method(),
            url: self.build_url(values)?,
            headers,
            basic_auth: self.basic_auth.as_ref().map(build_auth).transpose()?,
            body,
            timeout: self.timeout,
            success_when: self.success_when.clone(),
            ca_file: self.ca_file.clone(),
        })
    }

    fn header(&self, wanted: &str) -> Option<&Template> {
        self.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    }

    fn build_url(&self, values: &Values) -> Result<Text, InputError> {
        let (origin, rest) = self.split_url();
        check_path_segments(&rest, values)?;
        let mut url = origin.render_text(values)?;
        url.append(rest.render(values, Escape::Percent, |_| Ok(()))?);
        Ok(url)
    }

    fn build_body(&self, values: &Values) -> Result<Option<(HttpBody, &'static str)>, InputError> {
        if let Some(json) = &self.json {
            let mut text = Text::default();
            json.write_json(values, "", &mut text)?;
            return Ok(Some((HttpBody::Text(text), "application/json")));
        }
        if let Some(form) = &self.form {
            let mut fields = Form::default();
            form.write_form(values, "", &mut fields)?;
            return Ok(Some((HttpBody::Form(fields), "application/x-www-form-urlencoded")));
        }
        let Some(body) = &self.body else { return Ok(None) };
        let declared = self.header("Content-Type").and_then(Template::constant).unwrap_or_default();
        let escape = match declared.to_lowercase().as_str() {
            format if format.contains("json") => Escape::Json,
            format if format.contains("xml") || format.contains("html") => Escape::Xml,
            format if format.contains("urlencoded") => Escape::Percent,
            _ => Escape::None,
        };
        Ok(Some((HttpBody::Text(body.render(values, escape, |_| Ok(()))?), "text/plain; charset=utf-8")))
    }
}

/// Refuses inputs that would make a path segment empty, `.` or `..`, which name another resource.
fn check_path_segments(after_origin: &Template, values: &Values) -> Result<(), InputError> {
    let mut segments = vec![(String::new(), None)];
    for piece in &after_origin.0 {
        let (text, input) = match piece {
            Piece::Literal(text) => (text.clone(), None),
            Piece::Value(name) if values.defers != Some(name.origin) => {
                (Escape::Percent.apply(&values.text(name)?).into_owned(), Some(name))
            }
            Piece::Value(_) | Piece::Secret(_) | Piece::GateId => ("x".to_owned(), None),
        };
        let path = text.split(['?', '#']).next().unwrap_or_default();
        for (index, part) in path.split('/').enumerate() {
            match segments.last_mut() {
                Some((segment, first_input)) if index == 0 => {
                    segment.push_str(part);
                    *first_input = first_input.or(input);
                }
                _ => segments.push((part.to_owned(), None)),
            }
        }
        if path.len() < text.len() {
            break;
        }
    }
    let is_void =
        |segment: &str| matches!(segment.to_lowercase().replace("%2e", ".").as_str(), "" | "." | "..");
    match segments.iter().find_map(|(segment, input)| input.filter(|_| is_void(segment))) {
        Some(name) => Err(name.error("goes into a URL's path, so it cannot be empty, . or ..")),
        None => Ok(()),
    }
}

impl HttpCall {
    pub(super) fn map<E>(&self, change: &impl Fn(&Text) -> Result<Text, E>) -> Result<Self, E> {
        let named = |(name, value): (String, Text)| Ok((name, change(&value)?));
        let auth = self.basic_auth.as_ref().map(|BasicAuth { username, password }| {
            Ok(BasicAuth {
                username: change(username)?,
                password: password.as_ref().map(change).transpose()?,
            })
        });
        let body = self.body.as_ref().map(|body| match body {
            HttpBody::Text(text) => change(text).map(HttpBody::Text),
            HttpBody::Form(form) => form.fields().map(named).collect::<Result<_, _>>().map(HttpBody::Form),
        });
        Ok(Self {
            url: change(&self.url)?,
            headers: self.headers.iter().cloned().map(named).collect::<Result<_, _>>()?,
            basic_auth: auth.transpose()?,
            body: body.transpose()?,
            ..self.clone()
        })
    }

    pub(super) fn texts(&self) -> Vec<&Text> {
        let mut all = vec![&self.url];
        all.extend(self.headers.iter().map(|(_, value)| value));
        all.extend(self.basic_auth.iter().flat_map(|auth| auth.password.iter().chain([&auth.username])));
        match &self.body {
            None => {}
            Some(HttpBody::Text(text)) => all.push(text),
            Some(HttpBody::Form(fields)) => all.extend(fields.texts()),
        }
        all
    }

    pub(super) fn show(&self, audience: Audience) -> String {
        let mut lines = vec![format!("{} {}", self.method, self.url.show(audience))];
        if let Some(BasicAuth { username, password }) = &self.basic_auth {
            let password = password.as_ref().map(|password| password.show(audience)).unwrap_or_default();
            lines.push(format!("Authorization: Basic {}:{password}", username.show(audience)));
        }
        lines.extend(self.headers.iter().map(|(name, value)| format!("{name}: {}", value.show(audience))));
        match &self.body {
            None => {}
            Some(HttpBody::Text(text)) => lines.extend([String::new(), text.show(audience)]),
            Some(HttpBody::Form(fields)) => {
                let line =
                    |(name, value): (String, Text)| format!("\n{name}={}", quote(&value.show(audience)));
                lines.push(fields.fields().map(line).collect());
            }
        }
        lines.join("\n")
    }
}

/// Quotes a form value that could otherwise be read as more than one field.
fn quote(value: &str) -> String {
    let is_ambiguous = value.contains(['\n', '\r', '"', '&']);
    if is_ambiguous { format!("\"{}\"", Escape::Json.apply(value)) } else { value.to_owned() }
}
