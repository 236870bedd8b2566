#include "client/repair/script.h"

#include "client/repair/sequences.h"
#include "client/repair/statements.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/report/report_text.h"

namespace reckon {
namespace {

constexpr size_t kUnitsPerTransaction = 500;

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

std::string Transaction(const Writer& writer, std::span<const Unit* const> units) {
  std::string text = "\n";
  for (const std::string& sql : writer.Opening(NeedsOf(*units.front()))) text += sql + ";\n";
  for (const BoundSql& statement : ScriptStatements(writer, units).sql)
    text += statement.sql + ";\n";
  return text + "COMMIT;\n";
}

}  // namespace

absl::Status CheckKept(Writer& writer, const Change& change) {
  const Row before = SplitValues(change.before);
  const Row after = SplitValues(change.after);
  for (size_t i = 0; i < after.size(); ++i) {
    const std::string& query = change.table->writable.columns[i].keeps;
    if (query.empty() || !HasOwnValues({&i, 1}, after, before)) continue;
    std::vector<uint64_t> rows;
    if (writer.Run(std::array{BoundSql{query, {Parameter::Of(after[i])}}}, rows).ok() &&
        rows.back() > 0)
      continue;
    return Fail(Reason::kIncompatible, "column {} would not keep the source's value as it is",
                Quoted(change.table->columns()[i].name));
  }
  return absl::OkStatus();
}

absl::Status WriteScript(const std::string& path, const Writer& writer, std::span<const Unit> units,
                         const std::deque<TableWork>& tables) {
  ASSIGN_OR_RETURN(const Descriptor file,
                   path == "-" ? Descriptor(dup(STDOUT_FILENO)) : CreatePrivateFile(path));
  const auto write = [&](std::string_view text) { return WriteAll(file, text, "the script"); };
  RETURN_IF_ERROR(write(kHeading));
  for (const TableWork& work : tables) RETURN_IF_ERROR(write(Omissions(work)));
  RETURN_IF_ERROR(write('\n' + writer.dialect().preamble));
  if (std::ranges::any_of(units, &Unit::is_knot)) {
    for (const std::string_view table : {kGuardTable, kMovedTable})
      RETURN_IF_ERROR(
          write(fmt::format("CREATE TEMPORARY TABLE {} (holds int NOT NULL);\n", table)));
  }
  for (size_t next = 0; next < units.size();) {
    std::vector<const Unit*> batch = {&units[next++]};
    while (next < units.size() && batch.size() < kUnitsPerTransaction &&
           CanShareTransaction(*batch.front(), units[next]))
      batch.push_back(&units[next++]);
    RETURN_IF_ERROR(write(Transaction(writer, batch)));
  }
  SequenceMoves moves;
  for (const Unit& unit : units) {
    for (const Change* change : unit.changes) moves.Add(*change);
  }
  for (const SequenceMove& move : moves.List()) RETURN_IF_ERROR(write('\n' + move.sql + ";\n"));
  return absl::OkStatus();
}

}  // namespace reckon
