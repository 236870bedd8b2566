#include "common/repair/script.h"

#include <set>

#include "common/base/text.h"
#include "common/repair/sequences.h"
#include "common/repair/statements.h"
#include "common/report/report_text.h"

namespace reckon::repair {
namespace {

constexpr size_t kGroupsPerTransaction = 500;

constexpr std::string_view kHeading =
    R"(-- Written by reckon repair. Each statement writes only if the target's row is as it was seen.
-- It cannot look at the source again, and it keeps no undo log. While either side is being
-- written to, use reckon repair --apply instead.
)";

std::string Omissions(const TableWork& work) {
  std::string text;
  if (work.summary.has_failure())
    text += "-- " + Inert(work.summary.table() + ": " + work.summary.failure().message()) + '\n';
  for (const Finding& finding : work.findings) {
    if (!finding.skip) continue;
    text += fmt::format("-- Left out: {} {}: {}\n", Inert(work.summary.table()),
                        KeyText(DescriptionOf(finding)), Inert(finding.skip->message));
  }
  return text;
}

std::string Transaction(const Writer& writer, std::span<const WriteGroup* const> groups,
                        const StopConditions& conditions) {
  std::string text = "\n";
  for (const std::string& sql : writer.Opening(NeedsOf(*groups.front()))) text += sql + ";\n";
  for (const BoundSql& statement : ScriptStatements(writer, groups).sql)
    text += statement.sql + ";\n";
  std::set<std::string_view> required;
  for (const WriteGroup* group : groups) {
    for (const RowWrite* write : group->writes) {
      if (write->finding->blocking != nullptr) required.insert(conditions.at(write->table));
    }
  }
  for (const std::string_view condition : required) {
    text +=
        "-- This fails, and nothing is committed, if replication has moved on since the plan.\n" +
        Assertion(writer, condition) + ";\n";
  }
  return text + "COMMIT;\n";
}

}  // namespace

absl::Status CheckKept(Writer& writer, const RowWrite& write) {
  const Row before = SplitValues(write.before);
  const Row after = SplitValues(write.after);
  for (size_t i = 0; i < after.size(); ++i) {
    const std::string& query = write.table->writable.columns[i].keeps;
    if (query.empty() || !HasOwnValues({&i, 1}, after, before)) continue;
    std::vector<uint64_t> rows;
    if (writer.Run(std::array{BoundSql{query, {Parameter::Of(after[i])}}}, rows).ok() &&
        rows.back() > 0)
      continue;
    return Fail(Reason::kIncompatible, "column {} would not keep the source's value as it is",
                Quoted(write.table->columns()[i].name));
  }
  return absl::OkStatus();
}

absl::Status WriteScript(const Writer& writer, std::span<const WriteGroup> groups,
                         const std::deque<TableWork>& tables, const StopConditions& conditions,
                         const ScriptSink& sink) {
  RETURN_IF_ERROR(sink(kHeading));
  for (const TableWork& work : tables) RETURN_IF_ERROR(sink(Omissions(work)));
  RETURN_IF_ERROR(sink('\n' + writer.dialect().preamble));
  if (std::ranges::any_of(groups, &WriteGroup::is_cycle) || !conditions.empty()) {
    for (const std::string_view table : {kGuardTable, kMovedTable})
      RETURN_IF_ERROR(
          sink(fmt::format("CREATE TEMPORARY TABLE {} (holds int NOT NULL);\n", table)));
  }
  for (size_t next = 0; next < groups.size();) {
    std::vector<const WriteGroup*> batch = {&groups[next++]};
    while (next < groups.size() && batch.size() < kGroupsPerTransaction &&
           CanShareTransaction(*batch.front(), groups[next]))
      batch.push_back(&groups[next++]);
    RETURN_IF_ERROR(sink(Transaction(writer, batch, conditions)));
  }
  SequenceMoves moves;
  for (const WriteGroup& group : groups) {
    for (const RowWrite* write : group.writes) moves.Add(*write);
  }
  for (const SequenceMove& move : moves.List()) RETURN_IF_ERROR(sink('\n' + move.sql + ";\n"));
  return absl::OkStatus();
}

}  // namespace reckon::repair
