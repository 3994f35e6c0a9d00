//! The API's JSON, shared by the server and its clients.
//!
//! Requests refuse unknown fields, so nothing that a requester adds can reach the record. Replies
//! accept them, so an older client keeps working with a newer server.

mod export;
mod gate;
mod record;
mod reply;
mod request;
mod tools;

pub use self::export::*;
pub use self::gate::*;
pub use self::record::*;
pub use self::reply::*;
pub use self::request::*;
pub use self::tools::*;

/// How the command line names itself. The surface on a gate's timeline is taken from it.
pub const CLI_USER_AGENT: &str = concat!("signoff-cli/", env!("CARGO_PKG_VERSION"));
