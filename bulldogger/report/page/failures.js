// A section is a list of entries. An entry has a badge, a title and a place, and one or more
// items, each with the data that a search looks through and a function that shows it.

const valueOf = (entry) => (entry.absent ? "(absent)" : (entry.value ?? "[REDACTED]"));
const placeOf = (frame) => `${frame.path}:${frame.line} in ${frame.label}`;
const testOf = (failure) => [failure.test.id ?? "(unnamed test)", failure.test.subtest].join(" ");
const exceptionOf = ({ exception }) =>
  exception ? [exception.class, exception.message].filter(Boolean).join(": ") : "Still running";

function showFrames(holder) {
  return (holder.frames ?? []).map((frame, position) => {
    const variables = Object.entries(frame.locals ?? {}).map(([name, it]) => [name, valueOf(it)]);
    if (frame.self) variables.unshift(["self", frame.self]);
    const heading = [
      el(frame.app ? "code.app" : "code.faint", placeOf(frame)),
      frame.locals_at === "unwind" && el("span.warn", " values after unwinding"),
    ];
    return [
      folding(
        frame.app || position === 0,
        heading,
        frame.source && el("pre", frame.source),
        table(variables.map((pair) => pair.map((text) => el("code", text)))),
        frame.locals_unavailable && el("p.faint", "Locals unavailable"),
        omitted(frame.locals_omitted, "locals"),
      ),
      omitted(frame.callers_omitted, "callers"),
    ];
  });
}

// Both texts, with what lies between their common start and common end marked.
function sideBySide(left, right) {
  const texts = [[...left], [...right]];
  const shortest = Math.min(texts[0].length, texts[1].length);
  let start = 0;
  let end = 0;
  while (start < shortest && texts[0][start] === texts[1][start]) start++;
  while (end < shortest - start && texts[0].at(-1 - end) === texts[1].at(-1 - end)) end++;
  return texts.map((text) => {
    const piece = (from, to) => text.slice(from, to).join("");
    const stop = text.length - end;
    return el("pre.box", piece(0, start), el("mark", piece(start, stop)), piece(stop));
  });
}

function showComparison(comparison) {
  if (!comparison) return null;
  const { left, right, operator, first_difference: first } = comparison;
  const labels = (...texts) => texts.map((text) => el("span.faint", text));
  return el(
    "div.sides",
    labels("left", operator ? `expected ${operator} right` : "right"),
    sideBySide(valueOf(left), valueOf(right)),
    first?.where && labels(`first difference at ${first.where}`, " "),
    first?.where && sideBySide(valueOf(first.left), valueOf(first.right)),
  );
}

function showSuspects(suspects = []) {
  const row = (suspect, rank) => [
    rank + 1,
    el("code", suspect.function || suspect.path),
    el("code.faint", [suspect.path, suspect.line].filter(Boolean).join(":")),
    suspect.reasons.join("; "),
  ];
  return table(suspects.slice(0, 5).map(row));
}

function showCall(call, origin) {
  const given = Object.entries(call.args).map(([name, entry]) => `${name}=${valueOf(entry)}`);
  const isOrigin = call.id === origin?.call;
  const result = call.return ? `→ ${valueOf(call.return)}` : `raised ${call.raised?.class ?? call.raised ?? ""}`;
  const folded = call.calls_omitted + call.callers_omitted;
  const line = el(
    "pre.call",
    el("b", call.method),
    el("span.faint", `(${given.join(", ")}) `),
    el(isOrigin ? "mark" : "span", result),
    call.return_line && el("span.faint", ` at line ${call.return_line}`),
    folded > 0 && el("span.faint", ` (${count(folded, "call")} folded)`),
    isOrigin && el("span.bad", "  ← wrong value first seen"),
  );
  line.title = call.id;
  return line;
}

function showWhy(why) {
  if (!why) return null;
  const levels = [el("div.calls")];
  const depths = [-Infinity];
  for (const call of why.calls) {
    while (depths.at(-1) >= call.depth) [levels, depths].forEach((stack) => stack.pop());
    const inner = el("div.calls");
    levels.at(-1).append(showCall(call, why.origin), inner);
    levels.push(inner);
    depths.push(call.depth);
  }
  return [!why.reproduced && el("p.warn", `The rerun did not fail in the same way: ${why.outcome}.`), levels[0]];
}

function showException(holder) {
  const { exception } = holder;
  const text = exceptionOf(holder) + (exception?.message_truncated ? "…" : "");
  return el("pre.box.bad", [text, ...(exception?.notes ?? [])].join("\n"));
}

// Each cause stands under the exception that it belongs to, which comes earlier in the list.
function showCauses(causes, parent = null) {
  const relations = { cause: "caused by", context: "while handling" };
  return causes.map((it, position) => {
    if ((it.of ?? null) !== parent || position <= (parent ?? -1)) return null;
    const heading = el("h3", relations[it.relation] ?? it.relation);
    return el("div.cause", heading, el("p", showException(it)), showFrames(it), showCauses(causes, position));
  });
}

function showEvent(text, event, isOpen) {
  const heading = [
    el("code.faint", `${text.kind} `),
    el(text.has_failed ? "code.bad" : "code", text.headline),
    text.place && el("code.faint", `  at ${text.place}`),
  ];
  if (!text.details.length && !event.frames) return el("p.event", heading);
  return folding(isOpen, heading, text.details.map((line) => el("pre", line)), el("div.cause", showFrames(event)));
}

function showEvents(failure, { events }) {
  const gaps = failure.timeline_gaps;
  return section(
    "Timeline, oldest first",
    omitted(failure.timeline_omitted, "events, not kept"),
    events.map((text, position) => showEvent(text, failure.timeline[position], false)),
    gaps && el("p.faint", `The timeline lacks: ${gaps.join("; ")}.`),
  );
}

function showFailure(number, group) {
  const failure = data.run.failures[number];
  const why = data.run.why[number];
  const context = data.run.contexts[number];
  const lead = (position) => showEvent(context.events[position], failure.timeline[position], true);
  const leads = section("Likeliest to explain it", context.leads.map(lead));
  const stacks = (kind) => (failure[`${kind}s`] ?? []).map((it) => section(`${kind} ${it.name}`, showFrames(it)));
  const missed = failure.frames_unavailable_reason;
  const stalls = (failure.stalls ?? []).map((stall) => [
    milliseconds(stall.duration_ms),
    el("code", `${stall.site.path}:${stall.site.line} in ${stall.site.function}`),
  ]);
  return [
    el("h2", testOf(failure), el("span.faint", ` #${number}, ${failure.test.phase}`)),
    showException(failure),
    section("Compared values", showComparison(failure.comparison)),
    context.leads_first && leads,
    section("Suspects", showSuspects(why?.suspects ?? group.suspects)),
    section("Calls that led here", showWhy(why)),
    section("Stalls in this test", table(stalls)),
    failure.kind === "hang" ? [stacks("thread"), stacks("task")] : section("Frames", showFrames(failure)),
    missed && section(`No frames: ${missed}`, el("pre.box", failure.exception.backtrace.join("\n") || "No stack.")),
    showCauses(failure.causes ?? []),
    omitted(failure.causes_omitted, "causes"),
    !context.leads_first && leads,
    (failure.background ?? []).map((it) => section(`Died in ${it.origin}`, el("p", showException(it)), showFrames(it))),
    showEvents(failure, context),
    section("Environment", context.environment.length && el("pre.box", context.environment.join("\n"))),
    failure.capture_error && el("p.faint", `This evidence is incomplete: ${failure.capture_error}.`),
    section("Rerun", failure.rerun && el("pre.box", failure.rerun)),
  ];
}

function failuresSection() {
  const { run } = data;
  const groups = run?.groups ?? [];
  const causes = groups.filter((group) => group.kind === "failures");
  const total = causes.reduce((sum, group) => sum + group.numbers.length, 0);
  const doubts = [
    run?.verdict,
    run?.damaged.length && `Damaged: ${run.damaged.join(", ")}.`,
  ];
  return {
    title: run?.exit_code && !total ? `Failed with exit status ${run.exit_code}` : `Failures ${total.toLocaleString("en")}`,
    status: [`${count(total, "failure")}, ${count(causes.length, "cause")}.`, ...doubts].filter(Boolean).join(" "),
    empty: run ? [run.verdict, "No failures were recorded in the last run."].filter(Boolean).join(" ") : "No test run was recorded.",
    entries: groups.map((group) => {
      const first = run.failures[group.numbers[0]];
      const frame = first.frames.find((each) => each.app) ?? first.frames[0];
      return {
        badge: { hangs: "hung", flaky: "flaky" }[group.kind] ?? group.numbers.length,
        isBad: group.kind === "failures",
        title: exceptionOf(first),
        place: frame ? placeOf(frame) : testOf(first),
        items: group.numbers.map((number) => ({
          name: testOf(run.failures[number]),
          searched: run.failures[number],
          show: () => showFailure(number, group),
        })),
      };
    }),
  };
}
