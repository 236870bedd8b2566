#include "common/repair/script.h"

#include <set>

#include "common/base/text.h"
#include "common/repair/sequences.h"
#include "common/repair/shelved_writes.h"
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

absl::Status WriteOmissions(const TableWork& work, const ScriptSink& sink) {
  if (work.summary.has_failure()) {
    RETURN_IF_ERROR(
        sink("-- " + Inert(work.summary.table() + ": " + work.summary.failure().message()) + '\n'));
  }
  for (const Finding& finding : work.findings) {
    if (!finding.skip) continue;
    ASSIGN_OR_RETURN(const v1::Row row, work.DescriptionOf(finding));
    RETURN_IF_ERROR(sink(fmt::format("-- Left out: {} {}: {}\n", Inert(work.summary.table()),
                                     KeyText(row), Inert(finding.skip->message))));
  }
  return absl::OkStatus();
}

// The first groups, which make one transaction.
std::span<const WriteGroup> FirstBatch(std::span<const WriteGroup> groups) {
  size_t count = 1;
  for (size_t bytes = WholeBytes(groups.front());
       count < std::min(groups.size(), kGroupsPerTransaction) && bytes < kMaxTransactionBytes &&
       CanShareTransaction(groups.front(), groups[count]);
       ++count)
    bytes += WholeBytes(groups[count]);
  return groups.first(count);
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
  for (const TableWork& work : tables) RETURN_IF_ERROR(WriteOmissions(work, sink));
  RETURN_IF_ERROR(sink('\n' + writer.dialect().preamble));
  if (std::ranges::any_of(groups, &WriteGroup::is_cycle) || !conditions.empty()) {
    for (const std::string_view table : {kGuardTable, kMovedTable})
      RETURN_IF_ERROR(
          sink(fmt::format("CREATE TEMPORARY TABLE {} (holds int NOT NULL);\n", table)));
  }
  for (std::span<const WriteGroup> rest = groups; !rest.empty();) {
    WholeGroups batch;
    for (const WriteGroup& group : FirstBatch(rest)) RETURN_IF_ERROR(batch.Add(group));
    RETURN_IF_ERROR(sink(Transaction(writer, batch.list(), conditions)));
    rest = rest.subspan(batch.list().size());
  }
  SequenceMoves moves;
  for (const WriteGroup& group : groups) {
    for (const RowWrite* write : group.writes) moves.Add(*write);
  }
  for (const SequenceMove& move : moves.List()) RETURN_IF_ERROR(sink('\n' + move.sql + ";\n"));
  return absl::OkStatus();
}

}  // namespace reckon::repair
