// Decides each trace on standard input in this process, and prints the decisions as `agree.py` makes them.

import { stdin, stdout } from "node:process";
import { json } from "node:stream/consumers";

import { Guard, ResultWithheld } from "aontu-guard";

function replay({ registry, lines }) {
  const [guard, sessions, decisions] = [new Guard(registry, { remote: true }), new Map(), []];
  let chat = guard.conversation();
  for (const line of lines) {
    if ("conversation" in line) {
      if ("session" in line) sessions.set(line.conversation, line.session);
      chat = guard.conversation({ session: sessions.get(line.conversation), id: line.conversation });
    } else if ("said" in line) chat.said(line.said);
    else {
      const decision = chat.decide(line.tool, line.text, { approved: line.approved === true });
      decisions.push([decision.decision, decision.code ?? null, decision.rules, decision.message]);
      try {
        if ("result" in line) chat.observe(decision, line.result, { failed: line.error === true });
      } catch (error) {
        if (!(error instanceof ResultWithheld)) throw error;
        decisions.at(-1)[1] = error.code;
      }
    }
  }
  return decisions;
}

stdout.write(JSON.stringify((await json(stdin)).map(replay)));
