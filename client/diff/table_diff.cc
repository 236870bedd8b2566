#include "client/diff/table_diff.h"

#include "client/diff/rules_id.h"
#include "client/diff/zone_hint.h"
#include "common/base/text.h"
#include "common/repair/lagging_sequences.h"
#include "common/row/blob_cells.h"

namespace reckon {

v1::Summary DiffTable(DatabasePair& databases, const TableTask& task, TableScope scope,
                      const EventSink& sink) {
  for (const auto& table : task.tables) {
    if (!table.ok()) return IncompleteSummary(task.label, "", table.status());
  }
  const TableSpec& settings = task.settings;
  ComparisonOptions comparison = databases.OptionsFor(task.label, settings.wait_policy);
  if (settings.ignore_newer)
    comparison.ignores = NewerThan(*settings.ignore_newer, settings.rules.values);
  if (scope.only) comparison.more_suspects = std::move(*scope.only);
  comparison.on_stopped = std::move(scope.on_stopped);
  std::string rules_id;
  std::optional<ZoneHint> zone_hint;
  std::array<std::optional<BlobCells>, 2> blobs;
  DatabasePair::Plans plans = {Cancelled(), Cancelled()};
  const auto open = [&] {
    plans = databases.Plan(task);
    rules_id = RulesId(plans, settings);
    zone_hint.emplace(plans);
    for (const Role role : {kSource, kTarget}) {
      if (plans[role].ok()) blobs[role].emplace(plans[role]->layout);
    }
    return databases.OpenSides(plans, settings.wait_policy, /*scan=*/!scope.only);
  };
  comparison.on_row = [&](const Schema& schema, const Evidence& evidence,
                          const std::array<CurrentRow, 2>& rows, bool settled) -> absl::Status {
    for (const Role role : {kSource, kTarget})
      RETURN_IF_ERROR(blobs[role]->CheckAgainst(rows[role].values, rows[Other(role)].values));
    zone_hint->Add(rows[kSource].values, rows[kTarget].values);
    return scope.on_row ? scope.on_row(schema, evidence, rows, settled) : absl::OkStatus();
  };
  v1::Summary summary = CompareTable(open, comparison, databases.pool(), sink);
  summary.set_rules_id(rules_id);
  AddPairings(task, plans, summary);
  zone_hint->Finish(summary);
  summary.set_partial(scope.only.has_value());
  if (const absl::Status enough = CheckRowCounts(settings, summary); !enough.ok())
    MakeIncomplete(enough, summary);
  return summary;
}

ListedRows ListRows(DatabasePair& databases, const TableTask& task, const EarlierReport& earlier) {
  const DatabasePair::Plans plans = databases.Plan(task);
  const Schema schema = plans[kSource].ok() ? plans[kSource]->layout.schema() : Schema();
  const auto layout = [&](Role role) { return plans[role].ok() ? &plans[role]->layout : nullptr; };
  return {earlier.ListingOf(NameInReport(earlier, task), schema, RulesId(plans, task.settings)),
          layout(kSource), layout(kTarget)};
}

absl::Status AddLaggingSequences(DatabasePair& databases, const TableTask& task,
                                 v1::Summary& summary) {
  return repair::AddLaggingSequences(databases.database(kTarget), *task.tables[kTarget],
                                     databases.stop(), summary);
}

}  // namespace reckon
