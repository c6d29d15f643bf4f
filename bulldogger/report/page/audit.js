function showFinding(finding) {
  const { observed, suppression } = finding;
  const facts = [
    ["Severity", finding.severity],
    ["Confidence", finding.confidence],
    ["Context", finding.execution_context],
    ["Operation", el("code", finding.operation)],
    finding.correlation && ["At run time", finding.correlation.replace("_", " ")],
    observed && ["Seen", `${count(observed.count, "time")}, ${milliseconds(observed.total_ms)} in all, ${milliseconds(observed.worst_ms)} at worst`],
    finding.other_callers > 0 && ["Other callers", finding.other_callers],
    finding.baseline_state && ["Baseline", finding.baseline_state],
    suppression && ["Suppressed", suppression.reason],
  ];
  const link = (each) =>
    folding(true, el("code.app", `${each.path}:${each.line} in ${each.symbol}`), el("pre", each.source));
  return [
    el("h2", `${finding.rule_id} ${finding.title}`),
    el("p", finding.message),
    table(facts.filter(Boolean)),
    section("From the loop to the call", finding.evidence.map(link)),
    section("Remedy", el("p", finding.remediation)),
  ];
}

function showTimeline(stalls) {
  if (!stalls.length) return null;
  const end = Math.max(...stalls.map((stall) => stall.start_ms + stall.duration_ms));
  const caption = el("p.mono", "Choose a stall to see where it was.");
  const bar = (stall) => {
    const where = `${stall.path}:${stall.line} in ${stall.symbol}`;
    const text = [`${milliseconds(stall.duration_ms)} at ${where}`, stall.test].filter(Boolean).join(", during ");
    const element = button(".stall", () => caption.replaceChildren(text));
    element.title = element.ariaLabel = text;
    element.style.left = `${(100 * stall.start_ms) / end}%`;
    element.style.width = `${(100 * stall.duration_ms) / end}%`;
    return element;
  };
  const processes = [...new Set(stalls.map((stall) => stall.process))];
  return [
    processes.map((process, position) => [
      el("div.faint", `Process ${position + 1}`),
      el("div.lane", stalls.filter((stall) => stall.process === process).map(bar)),
    ]),
    el("div.axis", el("span", "its start"), el("span", milliseconds(end))),
    caption,
  ];
}

function showAudit({ made_at: madeAt, report }) {
  const { coverage, runtime } = report;
  const facts = [
    ["Made", madeAt],
    ["Read", `${count(coverage.files, "file")}, ${count(coverage.coroutines, "coroutine")}`],
    ["Calls on the loop", `${coverage.calls_on_loop}, of which ${coverage.calls_unresolved} unresolved`],
    runtime && ["Watchdog", runtime.watchdog],
    runtime && ["Coroutines that ran", `${runtime.coroutines_ran ?? "unknown"} of ${runtime.coroutines}`],
    runtime && ["Stalls", `${runtime.stalls}, the longest ${milliseconds(runtime.longest_stall_ms)}`],
  ];
  return [
    el("h2", `Audit: ${report.status}`),
    el("p.faint", report.disclaimer),
    table(facts.filter(Boolean)),
    (runtime?.gaps ?? []).map((gap) => el("p.warn", gap)),
    section("Stalls", showTimeline(data.stalls), omitted((runtime?.stalls ?? 0) - data.stalls.length, "stalls")),
    section("Not analysed", table(report.errors.map((error) => [error.path, error.message]))),
  ];
}

function auditSection() {
  const report = data.audit?.report;
  const findings = report ? [...report.findings, ...report.suppressed] : [];
  const overview = report && {
    badge: "all",
    title: report.status,
    place: `${count(report.findings.length, "finding")}, ${report.suppressed.length} suppressed`,
    items: [{ searched: report.status, show: () => showAudit(data.audit) }],
  };
  const entry = (finding) => ({
    badge: finding.suppression ? "suppressed" : finding.severity,
    isBad: !finding.suppression && ["critical", "high"].includes(finding.severity),
    title: `${finding.rule_id} ${finding.operation}`,
    place: `${finding.location.path}:${finding.location.line} in ${finding.symbol}`,
    items: [{ searched: finding, show: () => showFinding(finding) }],
  });
  return {
    title: report ? `Audit ${report.findings.length}` : "Audit",
    status: overview?.place ?? "",
    empty: "No audit yet. Run: bulldogger audit static",
    entries: report ? [overview, ...findings.map(entry)] : [],
  };
}
