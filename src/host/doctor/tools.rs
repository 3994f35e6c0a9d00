//! Starting or reaching each kind's MCP server, to say what becomes of its tools. None is called.

use tokio::time::Instant;

use super::Findings;
use crate::call::{Failure, Freshness, ToolServers};
use crate::config::Config;
use crate::gate::action::{ToolEffect, Treatment};
use crate::gate::visible;

pub async fn check(kind: &str, effect: &ToolEffect, config: &Config, findings: &mut Findings) {
    let what = format!("tools of {kind}");
    let server = match effect.server_call() {
        Ok(server) => server,
        Err(why) => return findings.fault(&what, why),
    };
    let (servers, deadline) = (ToolServers::default(), Instant::now() + server.time_allowed());
    let listed = servers
        .catalogue(kind, &server, &config.secrets, Freshness::Now, deadline)
        .await
        .map(|all| all.tools);
    servers.stop().await;
    let tools = match listed {
        Ok(tools) => tools,
        Err(Failure { summary, cause, output, .. }) => {
            let said = String::from_utf8_lossy(&output.bytes);
            return findings.fault(&what, visible(format!("{summary}: {cause}\n{said}").trim()));
        }
    };
    let names = |treatment| {
        let treated =
            tools.iter().filter(|tool| effect.treatment(&tool.name, tool.is_read_only) == treatment);
        let names: Vec<_> = treated.map(|tool| visible(&tool.name)).collect();
        if names.is_empty() { "none".to_owned() } else { names.join(", ") }
    };
    let [gated, passed, hidden] = [Treatment::Gated, Treatment::Passed, Treatment::Hidden].map(names);
    findings.ok(&what, format!("gated: {gated}\npassed: {passed}\nhidden: {hidden}"));

    for (setting, patterns) in [("pass", &effect.pass), ("hide", &effect.hide)] {
        for unused in patterns.iter().filter(|pattern| !tools.iter().any(|tool| pattern.matches(&tool.name)))
        {
            findings
                .warn(&what, format!("{} in {setting} matches no tool; check its spelling", unused.written));
        }
    }
}
