//! The `signoff` command, and those of its subcommands that run on the server's host.

mod check;
mod copy;
mod demo;
mod doctor;
mod env_file;
mod explain;
mod init;
mod installation;
mod logging;
mod record;
mod report;
mod serve;
mod token;
mod verify;
mod workspace;

use std::ffi::OsStr;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, CommandFactory, FromArgMatches, Parser};
use futures_util::FutureExt;
use url::Url;

use crate::slack_ui::manifest;
use crate::{cli, environment, hook, mcp};

/// Approval gates in Slack for AI agents, CI jobs and scripts.
#[derive(Parser)]
#[command(name = "signoff", version)]
enum Command {
    /// Try signoff, with nothing to set up
    Demo(demo::Args),
    /// Create the Slack app, write a configuration, and post a test gate
    Init(init::Args),
    /// Run the server
    Serve(serve::Args),
    /// Check the configuration, and say what it means
    Check(check::Args),
    /// Try the database, the secrets and Slack, and give the fix for each fault
    Doctor(doctor::Args),
    /// Show what a request would come to, or replay stored gates against the rules
    Explain(Box<explain::Args>),
    /// Create, list and revoke tokens (on the server's host)
    Token(token::Args),
    /// Print the manifest from which to create the Slack app
    Manifest {
        /// This server's public address, to take Slack's requests over HTTP in place of Socket Mode
        #[arg(long)]
        url: Option<Url>,
    },
    /// Copy the SQLite database to a new file, while the server runs
    Backup(copy::Backup),
    /// Move everything from the SQLite database to an empty PostgreSQL one
    MoveToPostgres(copy::Move),
    /// Export the record's log, read the configuration's history, or make the key that signs the record
    #[command(subcommand)]
    Record(record::Command),
    /// Check that the record has not been changed: the database, or an export
    Verify(verify::Args),
    #[command(flatten)]
    Client(Box<cli::Command>),
    /// Serve the Model Context Protocol on standard input and output
    Mcp {
        /// Serve the tools of this kind's MCP server, with its gates in front, in place of signoff's own
        #[arg(long)]
        kind: Option<String>,
    },
    /// Put a gate in front of a coding agent's tool calls
    Hook(hook::Args),
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the `signoff` command with this process's arguments.
pub fn main() -> ExitCode {
    let ran = parse().and_then(|command| {
        let runtime = tokio::runtime::Runtime::new()?;
        let status = runtime.block_on(command.run());
        // A read of the terminal cannot be cancelled, and must not keep the process alive.
        runtime.shutdown_background();
        status
    });
    ran.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

/// The arguments are read twice: they say where the env file is, and it may hold their defaults.
fn parse() -> anyhow::Result<Command> {
    let read = || without_empty_variables(Command::command()).get_matches();
    let given = read();
    if let Some(arguments) = std::iter::successors(Some(&given), |outer| Some(outer.subcommand()?.1)).last()
        && let Ok(Some(config)) = arguments.try_get_one::<PathBuf>("config")
    {
        env_file::load(config)?;
    }
    Ok(Command::from_arg_matches(&read())?)
}

/// clap would take an empty variable for its flag's value.
fn without_empty_variables(command: clap::Command) -> clap::Command {
    // One that is absent stays, so that `--help` names it.
    let is_empty = |name: &OsStr| std::env::var_os(name).is_some() && environment::variable(name).is_none();
    let forget_if_empty =
        |flag: Arg| if flag.get_env().is_some_and(is_empty) { flag.env(None) } else { flag };
    command.mut_args(forget_if_empty).mut_subcommands(without_empty_variables)
}

impl Command {
    async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Demo(args) => args.run().await?,
            Self::Init(args) => args.run().await?,
            Self::Serve(args) => args.run().await?,
            Self::Check(args) => args.run().await?,
            Self::Doctor(args) => args.run().await?,
            Self::Explain(args) => args.run().await?,
            Self::Token(args) => args.run().await?,
            Self::Manifest { url: Some(url) } => print(manifest::for_http(&url)?)?,
            Self::Manifest { url: None } => print(manifest::for_socket_mode())?,
            Self::Backup(args) => args.run().await?,
            Self::MoveToPostgres(args) => args.run().await?,
            Self::Completions { shell } => {
                // The generator panics if it cannot write, so it is given memory to write to.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "signoff", &mut script);
                print(script)?;
            }
            Self::Record(command) => return command.run().boxed().await,
            Self::Verify(args) => return args.run().await,
            Self::Client(command) => return Ok(command.run().await),
            Self::Mcp { kind } => return Ok(mcp::run(kind).await),
            Self::Hook(args) => return Ok(args.run().await),
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print(output: impl AsRef<[u8]>) -> std::io::Result<()> {
    std::io::stdout().write_all(output.as_ref())
}
