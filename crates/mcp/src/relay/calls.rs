//! `tools/call`: the only way that one reaches a server.

use aontu_data::{Item, Kind};
use aontu_guard::{Answer, Approval, Call, Envelope, Refusal, Ruling, Unpacked, call_id, json_string};

use super::client::Asker;
use super::link::Outgoing;
use super::results::{Exchange, Purpose};
use super::{Channel, Relay, approval};
use crate::upstream::Transport;
use crate::wire::rpc::Request;

pub fn call(asker: Asker, request: Request<'_>, approval: Approval) {
    let message = request.message;
    let (channel, mut unpacked) = (asker.channel.clone(), Unpacked::default());
    let (relay, conversation) = (&channel.client.relay, &channel.conversation);
    let (name, sent) = (request.param("name").and_then(|name| name.as_str()), request.param("arguments"));
    let is_object = sent.is_none_or(|sent| sent.kind() == Kind::Map);
    let id = request.id.map(|id| id.as_str().unwrap_or(id.raw()));
    let opened = match name {
        Some(tool) if is_object => Ok(Call { id, ..Call::new(tool, sent) }),
        _ => Envelope::Mcp.open(message, &mut unpacked),
    };
    let call = match opened {
        Ok(call) => Call { approval, ..call },
        Err(refusal) => return asker.refuse(&record_refusal(&channel, Some(message), refusal)),
    };
    let Some((server, own_name)) = relay.owning(call.tool) else {
        let refusal = Refusal::unknown_tool(&relay.guard.registry(), conversation.session(), call.tool);
        return asker.refuse(&record_refusal(&channel, Some(message), refusal));
    };
    let ruling = match &server.transport {
        Transport::Stdio(launch) => match &launch.folder {
            Some(folder) => conversation.clone().started_in(folder).decide(call),
            None => conversation.decide(call),
        },
        Transport::Http(_) => conversation.clone().remote().decide(call),
    };
    relay.count(&ruling);
    match ruling.refusal() {
        Some(refusal) if ruling.answer() == Answer::Ask => {
            return approval::seek(asker, message, &ruling.question(), refusal.clone());
        }
        Some(refusal) => return asker.refuse(refusal),
        None => {}
    }

    let name = (own_name.len() < call.tool.len()).then(|| json_string(own_name));
    let policy = ruling.policy();
    let timeout = policy.and_then(|tool| tool.timeout).filter(|_| !relay.guard.is_shadow());
    let has_sequel =
        policy.is_some_and(|tool| !tool.rules.on_call.is_empty()) || conversation.awaits_result(&ruling);
    let arguments =
        (ruling.is_changed() || !is_object).then(|| ruling.arguments().unwrap_or("{}").to_owned());
    let mut changes = Vec::new();
    changes.extend(name.as_deref().map(|name| ("name", Some(name))));
    changes.extend(arguments.as_deref().map(|arguments| ("arguments", Some(arguments))));
    // A server that declares no tasks runs the call at once, and the relay declares none.
    changes.extend(request.param("task").map(|_| ("task", None)));
    let link = relay.link(server, &asker);
    let exchange =
        Exchange { timeout, ..Exchange::new(asker, Purpose::Call(has_sequel.then(|| Box::new(ruling)))) };
    link.forward(Outgoing { request: &request, changes: &changes }, exchange);
}

/// A refusal that the guard did not make. Answer with the result.
pub fn record_refusal(channel: &Channel, message: Option<Item<'_>>, refusal: Refusal) -> Refusal {
    let tool = message.and_then(|message| Envelope::Mcp.tool(message));
    let ruling = channel.conversation.refuse(tool.as_deref(), message.and_then(call_id), refusal.clone());
    channel.client.relay.count(&ruling);
    ruling.refusal().cloned().unwrap_or(refusal)
}

impl Relay {
    fn count(&self, ruling: &Ruling) {
        if let Some(metrics) = &self.metrics {
            let code = ruling.refusal().map_or(aontu_net::ALLOWED, |refusal| refusal.code.name());
            metrics.decided(ruling.policy().map(|tool| tool.name.as_str()), code);
        }
    }
}
