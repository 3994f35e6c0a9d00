//! The commands that work from anywhere, through the HTTP API.
//!
//! Results go to standard output and everything else to standard error, so `id=$(signoff ask …)`
//! works. Scripts branch on the exit status; see [`Exit`].

mod ask;
mod attachments;
mod attention;
mod decide;
mod editor;
mod exit;
mod export;
mod input;
mod manage;
mod read;
mod record;
mod run;
mod screen;
mod subscribe;
pub mod view;
mod wait;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};

use self::exit::Exit;
pub use self::input::InputArguments;
pub use self::read::moment;
pub use self::record::RecordCommand;
use self::screen::Screen;
use crate::client::Client;
use crate::gate::GateId;
use crate::wire::CLI_USER_AGENT;

#[derive(Subcommand)]
pub enum Command {
    /// Open a gate, and print its id
    #[command(after_help = exit::HELP)]
    Ask(Remote<ask::Ask>),
    /// Run a command here once people have approved it
    #[command(after_help = exit::HELP)]
    Run(Remote<run::Run>),
    /// Wait until a gate is settled, or is yours to claim
    #[command(after_help = exit::HELP)]
    Wait(Remote<wait::Wait>),
    /// List gates, newest first
    List(Remote<read::List>),
    /// Show a gate, its exact action and its timeline
    Show(Remote<read::Show>),
    /// Print changes to gates as they happen
    Watch(Remote<subscribe::Watch>),
    /// Show a gate's action, ask, and approve it
    Approve(Remote<decide::Approve>),
    /// Reject a gate
    Reject(Remote<decide::Reject>),
    /// Answer a gate's questions
    Answer(Remote<decide::Answer>),
    /// In an emergency, approve a gate alone; everyone is told, and someone else must review it
    BreakGlass(Remote<decide::BreakGlass>),
    /// Record that you have gone over someone's breaking of the glass
    Review(Remote<attention::Review>),
    /// Give people more time to decide a gate
    Extend(Remote<attention::Extend>),
    /// Stop being called on for a while
    Away(Remote<attention::Away>),
    /// Be called on again
    Back(Remote<attention::Nothing>),
    /// As an admin or an auditor, list what needs an operator
    Alerts(Remote<attention::Nothing>),
    /// Take back a gate whose action has not started
    Withdraw(Remote<manage::Withdraw>),
    /// Stop a gate's reminders and escalation
    Park(Remote<Named>),
    /// Start a parked gate's reminders and escalation again
    Unpark(Remote<Named>),
    /// Take the one attempt at an approved gate, and print its claim token
    Claim(Remote<manage::Claim>),
    /// Record what came of a gate that you claimed
    Report(Remote<manage::Report>),
    /// As an admin, record what you found about an unknown outcome, or a failure that may have acted
    Resolve(Remote<manage::Resolve>),
    /// End a grant now; as an admin, record that it was taken back by hand
    Undo(Remote<manage::Undo>),
    /// Subscribe to changes, by webhook or event stream
    Subscribe(Remote<subscribe::Subscribe>),
    /// Delete a subscription
    Unsubscribe(Remote<subscribe::Unsubscribe>),
    /// List your subscriptions
    Subscriptions(Remote<subscribe::Subscriptions>),
    /// Show how long each kind's gates stay open; as an admin, change it
    Ttl(Remote<manage::Ttl>),
    /// Write out gates with their timelines, as JSON Lines or CSV
    Export(Remote<export::Export>),
    /// Print a one-time link that signs you in to the web console
    Ui(Remote<manage::Ui>),
}

impl Command {
    pub async fn run(self) -> ExitCode {
        match self {
            Self::Ask(command) => command.run(ask::Ask::run).await,
            Self::Run(command) => command.run(run::Run::run).await,
            Self::Wait(command) => command.run(wait::Wait::run).await,
            Self::List(command) => command.run(read::List::run).await,
            Self::Show(command) => command.run(read::Show::run).await,
            Self::Watch(command) => command.run(subscribe::Watch::run).await,
            Self::Approve(command) => command.run(decide::Approve::run).await,
            Self::Reject(command) => command.run(decide::Reject::run).await,
            Self::Answer(command) => command.run(decide::Answer::run).await,
            Self::BreakGlass(command) => command.run(decide::BreakGlass::run).await,
            Self::Review(command) => command.run(attention::Review::run).await,
            Self::Extend(command) => command.run(attention::Extend::run).await,
            Self::Away(command) => command.run(attention::Away::run).await,
            Self::Back(command) => command.run(attention::back).await,
            Self::Alerts(command) => command.run(attention::alerts).await,
            Self::Withdraw(command) => command.run(manage::Withdraw::run).await,
            Self::Park(command) => command.run(manage::park).await,
            Self::Unpark(command) => command.run(manage::unpark).await,
            Self::Claim(command) => command.run(manage::Claim::run).await,
            Self::Report(command) => command.run(manage::Report::run).await,
            Self::Resolve(command) => command.run(manage::Resolve::run).await,
            Self::Undo(command) => command.run(manage::Undo::run).await,
            Self::Subscribe(command) => command.run(subscribe::Subscribe::run).await,
            Self::Unsubscribe(command) => command.run(subscribe::Unsubscribe::run).await,
            Self::Subscriptions(command) => command.run(subscribe::Subscriptions::run).await,
            Self::Ttl(command) => command.run(manage::Ttl::run).await,
            Self::Export(command) => command.run(export::Export::run).await,
            Self::Ui(command) => command.run(manage::Ui::run).await,
        }
    }
}

// A command's own arguments, with what all share: `--json`, a client, and the reporting of errors.
#[derive(Args)]
pub struct Remote<A: Args> {
    #[command(flatten)]
    arguments: A,
    /// Print JSON, for programs
    #[arg(long)]
    json: bool,
}

impl<A: Args> Remote<A> {
    async fn run(self, command: impl AsyncFnOnce(A, &Client, Screen) -> Result<Exit>) -> ExitCode {
        let screen = Screen { json: self.json };
        let ran = async { command(self.arguments, &Client::from_env(CLI_USER_AGENT)?, screen).await };
        let exit = ran.await.unwrap_or_else(|error| {
            screen.error(&error);
            Exit::ERROR
        });
        exit.into()
    }
}

#[derive(Args)]
pub struct Named {
    /// The gate's id, or enough of its start to be unique
    id: String,
}

impl Named {
    async fn find(&self, client: &Client) -> Result<GateId> {
        Ok(client.find(&self.id).await?)
    }
}
