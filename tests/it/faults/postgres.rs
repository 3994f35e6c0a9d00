//! A PostgreSQL of one test's own, which it may do anything to.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::support::database::Database;

pub struct Postgres {
    data: TempDir,
    port: u16,
}

impl Postgres {
    pub async fn create() -> Self {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        let postgres = Self { data: TempDir::new().unwrap(), port };
        if is_root() {
            succeeds(Command::new("chown").arg("postgres").arg(postgres.data.path()).output());
        }
        postgres
            .run("initdb", &["--username", "postgres", "--auth", "trust", "-E", "UTF8", "--no-sync"])
            .await;
        postgres.start().await;
        postgres
    }

    pub fn database(&self) -> Database {
        Database::on(&format!("postgres://postgres@127.0.0.1:{}/postgres", self.port))
    }

    pub async fn start(&self) {
        let data = self.data.path().display();
        let options = format!("-h 127.0.0.1 -p {} -k {data} -c fsync=off", self.port);
        self.run("pg_ctl", &["start", "--log", &format!("{data}/log"), "--options", &options]).await;
    }

    /// `fast` ends its sessions in order. `immediate` is a crash.
    pub async fn stop(&self, mode: &str) {
        self.run("pg_ctl", &["stop", "--mode", mode]).await;
    }

    async fn run(&self, program: &str, args: &[&str]) {
        succeeds(tokio::process::Command::from(self.command(program, args)).output().await);
    }

    fn command(&self, program: &str, args: &[&str]) -> Command {
        let programs = std::env::var_os("SIGNOFF_TEST_POSTGRES_BIN");
        let programs = PathBuf::from(programs.expect("this test needs SIGNOFF_TEST_POSTGRES_BIN"));
        let mut command = Command::new("env");
        // PostgreSQL will not run as root.
        if is_root() {
            command.args(["runuser", "-u", "postgres", "--"]);
        }
        command.arg(programs.join(program)).args(args).env("PGDATA", self.data.path()).current_dir("/");
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.command("pg_ctl", &["stop", "--mode", "immediate"]).output().ok();
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn succeeds(output: std::io::Result<Output>) {
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
}
