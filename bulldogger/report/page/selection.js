function showSelection({ metrics, selections }) {
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  const row = (each) => [
    each.time,
    el("code", each.selection),
    each.run_all ? `Everything: ${each.run_all}` : `${each.selected} of ${count(each.total, "test")}`,
  ];
  return [
    el("h2", "Test selection"),
    table([
      ["Share of tests selected", percent(metrics.selection_rate)],
      ["Estimated time saved", `${metrics.estimated_time_saved_s.toFixed(1)} s`],
      ["Had to run everything", percent(metrics.fallback_rate)],
      ["Flaky", percent(metrics.flakiness_rate)],
      ["Missed selections", metrics.missed_selections],
    ]),
    section("Latest selections", table(selections.map(row))),
  ];
}

function selectionSection() {
  const { recordings, selections } = data.metrics;
  const status = `${count(selections, "selection")}, ${count(recordings, "recorded run")}`;
  const items = [{ searched: data.selections, show: () => showSelection(data) }];
  return {
    title: "Selection",
    status,
    empty: "Nothing is recorded yet. Run: bulldogger run -- CMD",
    entries: recordings || selections ? [{ badge: "all", title: "Figures", place: status, items }] : [],
  };
}
