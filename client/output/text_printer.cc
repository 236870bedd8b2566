#include "client/output/text_printer.h"

#include <fmt/format.h>

#include <map>
#include <utility>
#include <vector>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/report/report.h"

namespace reckon {
namespace {

// Text is quoted, which tells it from NULL and from numbers, and shows spaces at its ends.
std::string Show(const v1::Value& value) {
  if (value.kind() == "null") return "NULL";
  return value.kind() == "text" ? Quoted(value.text()) : Inert(value.text());
}

std::string RowText(const v1::Row& row, bool is_undo) {
  const char* const values = row.written() ? "now {}, was {}"
                             : is_undo     ? "{} before the repair, {} now"
                                           : "{} in the source, {} in the target";
  std::string text = fmt::format("  {:<9} {}", ChangeText(row), KeyText(row));
  if (row.copies() > 1) text += fmt::format(" ({} copies)", FormatCount(row.copies()));
  if (row.peers_size() > 1) text += Inert(fmt::format(" (on {})", fmt::join(row.peers(), ", ")));
  for (const v1::ColumnDifference& column : row.columns()) {
    text += fmt::format("\n{:14}{}: ", "", Inert(column.column()));
    text += fmt::format(fmt::runtime(values), Show(column.source()), Show(column.target()));
  }
  if (row.has_skipped())
    text += fmt::format("\n{:14}skipped: {}", "", Inert(row.skipped().message()));
  return text + '\n';
}

// Such as "2 changed, 1 missing". Zeros are left out.
std::string Counts(std::initializer_list<std::pair<uint64_t, std::string_view>> counts) {
  std::vector<std::string> parts;
  for (const auto& [count, name] : counts) {
    if (count > 0) parts.push_back(fmt::format("{} {}", FormatCount(count), name));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string RowCounts(const v1::Summary& summary) {
  const std::string rows =
      FormatCount(summary.source_rows()) + (summary.source_rows() == 1 ? " row" : " rows");
  if (summary.source_rows() == summary.target_rows()) return rows;
  return rows + " against " + FormatCount(summary.target_rows());
}

std::string RepairText(const v1::Repair& repair) {
  const bool planned = repair.mode() == v1::Repair::MODE_PLAN;
  return Counts({{repair.updates(), planned ? "to update" : "updated"},
                 {repair.inserts(), planned ? "to insert" : "inserted"},
                 {repair.deletes(), planned ? "to delete" : "deleted"},
                 {repair.skipped(), "skipped"}});
}

// A line for each side that read columns as another type, such as
// "converted in the source: id, total (text to number); due (text to date)".
std::string ConversionsText(const v1::Summary& summary) {
  std::map<std::string, std::map<std::string, std::vector<std::string>>> by_side_and_types;
  for (const v1::Conversion& each : summary.converted())
    by_side_and_types[each.side()][each.from() + " to " + each.to()].push_back(each.column());
  std::string text;
  for (const auto& [side, by_types] : by_side_and_types) {
    std::vector<std::string> groups;
    for (const auto& [types, columns] : by_types)
      groups.push_back(fmt::format("{} ({})", fmt::join(columns, ", "), types));
    text += "\n  " + Inert(fmt::format("converted in the {}: {}", side, fmt::join(groups, "; ")));
  }
  return text;
}

std::string SummaryText(const v1::Summary& summary) {
  if (summary.table().empty() && summary.peer().empty()) return "";
  const std::string written = RepairText(summary.repair());
  if (summary.repair().mode() == v1::Repair::MODE_UNDO)
    return fmt::format("{}: {}\n", Inert(summary.table()),
                       written.empty() ? "nothing was written" : written);
  std::string text = VerdictLine(summary);
  if (summary.has_source())
    text +=
        fmt::format(", {}, {}", summary.partial() ? "the earlier rows only" : RowCounts(summary),
                    RoughDuration(absl::Seconds(summary.seconds())));
  if (!written.empty()) text += "\n  repair: " + written;
  if (summary.ignored() > 0)
    text += fmt::format("\n  newer rows left out: {}", FormatCount(summary.ignored()));
  std::vector<std::string> counts;
  for (const v1::ColumnCount& count : summary.columns())
    counts.push_back(fmt::format("{} {}", Inert(count.column()), FormatCount(count.rows())));
  if (!counts.empty()) text += fmt::format("\n  changed by column: {}", fmt::join(counts, ", "));
  text += ConversionsText(summary);
  if (!summary.hint().empty()) text += "\n  hint: " + Inert(summary.hint());
  for (const v1::Sequence& sequence : summary.lagging_sequences()) {
    text += Inert(fmt::format("  sequence {} would give {}, and {} has reached {}", sequence.name(),
                              sequence.next(), sequence.column(), sequence.used()))
                .insert(0, "\n");
  }
  return text + '\n';
}

std::string ClosingText(const Tally& tally) {
  std::string text;
  if (!tally.failed && tally.same + tally.different + tally.incomplete > 1) {
    text += fmt::format("In all: {}\n", Counts({{tally.same, "same"},
                                                {tally.different, "different"},
                                                {tally.incomplete, "incomplete"}}));
  }
  if (tally.notes.partial && tally.same + tally.different + tally.incomplete == 0)
    text += "The earlier report left nothing open in these tables, so nothing was compared.\n";
  if (tally.notes.partial)
    text += "This check is partial: it covers only what the earlier report left open.\n";
  if (!tally.notes.left_out.empty())
    text += Inert(fmt::format("Not compared: {}.", fmt::join(tally.notes.left_out, "; "))) + '\n';
  if (tally.notes.is_plan && tally.different > 0)
    text += "This is a plan, and nothing was written. To carry it out, add --apply.\n";
  if (!tally.notes.script.empty())
    text += "The script is in " + Inert(tally.notes.script) +
            ", and nothing was written to the target.\n";
  for (const auto& [name, key] : tally.notes.moved_sequences)
    text += fmt::format("Moved sequence {} past {}.\n", Inert(name), key);
  if (!tally.notes.undo_log.empty())
    text += "To take this back: reckon undo TARGET " + Inert(tally.notes.undo_log) + '\n';
  return text;
}

}  // namespace

std::string SubjectOf(const std::string& table, const std::string& peer) {
  return Inert(table.empty() || peer.empty() ? table + peer : table + " on " + peer);
}

std::string VerdictLine(const v1::Summary& summary) {
  const std::string counts = Counts({{summary.changed(), "changed"},
                                     {summary.missing(), "missing"},
                                     {summary.extra(), "extra"},
                                     {summary.unsettled(), "unsettled"}});
  return fmt::format("{}: {}{}", SubjectOf(summary.table(), summary.peer()),
                     NameOf(summary.verdict()), counts.empty() ? "" : " (" + counts + ")");
}

void TextPrinter::Print(const v1::Rows& rows) {
  if (!std::exchange(in_table_, true)) WriteOutput(SubjectOf(rows.table(), rows.peer()) + '\n');
  for (const v1::Row& row : rows.rows()) WriteOutput(RowText(row, is_undo_));
}

void TextPrinter::Print(const v1::Summary& summary) {
  in_table_ = false;
  WriteOutput(SummaryText(summary));
}

void TextPrinter::Print(const Tally& tally) { WriteOutput(ClosingText(tally)); }

void SummaryPrinter::Print(const v1::Summary& summary) {
  static_cast<void>(std::fputs(SummaryText(summary).c_str(), stderr));
}

void SummaryPrinter::Print(const Tally& tally) {
  static_cast<void>(std::fputs(ClosingText(tally).c_str(), stderr));
}

std::string_view ChangeText(const v1::Row& row) {
  if (!row.written()) return NameOf(row.change());
  if (row.change() == v1::CHANGE_MISSING) return "inserted";
  return row.change() == v1::CHANGE_EXTRA ? "deleted" : "updated";
}

std::string KeyText(const v1::Row& row) {
  std::vector<std::string> parts;
  for (const v1::KeyPart& part : row.key())
    parts.push_back(Inert(part.column()) + '=' + Show(part.value()));
  return fmt::format("{}", fmt::join(parts, " "));
}

}  // namespace reckon
