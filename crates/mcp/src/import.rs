//! Asking servers for their tools.

use std::sync::{Arc, Weak};
use std::time::Duration;

use aontu_guard::json_string;

use crate::Servers;
use crate::relay::{Era, GRACE, Link, List};
use crate::upstream::Server;
use crate::wire::rpc::METHOD_NOT_FOUND;
use crate::wire::text::{self, edited};

/// Every tool of every server as one JSON array, under the names that a client of the relay sees. `patience` is for
/// each answer. The error is a sentence.
pub fn list_tools(servers: &Servers, patience: Duration) -> Result<String, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| error.to_string())?;
    let is_alone = servers.all().len() == 1;
    let ask = |server: &Arc<Server>| {
        let owner = (!server.is_shared).then_some(0);
        let mut link = Link::unopened(server.clone(), owner, Weak::new(), Some(runtime.handle().clone()));
        link.patience = patience;
        runtime.spawn(tools_of(Arc::new(link), is_alone))
    };
    let asked: Vec<_> = servers.all().iter().map(ask).collect();
    let listed: Vec<_> =
        asked.into_iter().map(|task| runtime.block_on(task).map_err(|error| error.to_string())?).collect();
    Ok(text::list(&listed.into_iter().collect::<Result<Vec<_>, _>>()?.concat()))
}

async fn tools_of(link: Arc<Link>, is_alone: bool) -> Result<Vec<String>, String> {
    link.open(Era::Legacy).await?;
    let listed = link.list(List::Tools).await;
    link.close("was stopped");
    while link.has_session() {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    let (server, own) = (&link.server, link.clone());
    let status = tokio::task::spawn_blocking(move || own.reap(GRACE / 2)).await.ok().flatten();
    let listed = match listed {
        Ok(listed) => listed,
        Err(fault) if fault.code == METHOD_NOT_FOUND && !is_alone => return Ok(Vec::new()),
        Err(fault) => {
            let status = status.filter(|status| !status.success()).map(|status| format!(" ({status})"));
            let (title, cause) = (&server.title, json_string(&fault.message));
            return Err(format!("{title} did not list its tools: {cause}{}", status.unwrap_or_default()));
        }
    };
    let renamed = |tool: aontu_data::Item<'_>| match tool.get("name").and_then(|name| name.as_str()) {
        Some(name) if !name.is_empty() => {
            edited(tool, &[("name", Some(&json_string(&[&server.prefix, name].concat())))])
        }
        _ => tool.raw().to_owned(),
    };
    Ok(text::reread(&listed, |tools| tools.items().map(renamed).collect()).unwrap_or_default())
}
