#include "client/output/text_printer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "client/output/catalog_text.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/catalog/findings.h"
#include "common/protocol/messages.h"
#include "common/report/report.h"
#include "common/report/report_text.h"

namespace reckon {
namespace {

// Such as "written at target, 2027-01-04T09:30:00.000000Z".
std::string CauseText(const v1::Row& row) {
  std::string text = Inert(row.cause());
  std::ranges::replace(text, '_', ' ');
  return row.has_written_at() ? text + ", " + TimeText(ToTime(row.written_at())) : text;
}

std::string RowText(const v1::Row& row, bool is_undo) {
  const char* const values = row.written() ? "now {}, was {}"
                             : is_undo     ? "{} before the repair, {} now"
                                           : "{} in the source, {} in the target";
  std::string text = fmt::format("  {:<9} {}", ChangeText(row), KeyText(row));
  if (row.copies() > 1) text += fmt::format(" ({} copies)", FormatCount(row.copies()));
  if (row.peers_size() > 1) text += Inert(fmt::format(" (on {})", fmt::join(row.peers(), ", ")));
  if (row.blocks_replication())
    text += row.written() ? " (blocked replication)" : " (blocks replication)";
  for (const v1::ColumnDifference& column : row.columns()) {
    text += fmt::format("\n{:14}{}: ", "", Inert(column.column()));
    text +=
        fmt::format(fmt::runtime(values), ValueText(column.source()), ValueText(column.target()));
  }
  const auto add_line = [&](const std::string& line) {
    text += fmt::format("\n{:14}{}", "", line);
  };
  if (row.has_first_seen()) add_line("first seen: " + TimeText(ToTime(row.first_seen())));
  if (!row.cause().empty()) add_line("cause: " + CauseText(row));
  if (row.has_skipped()) add_line("skipped: " + Inert(row.skipped().message()));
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

// Such as "paired by name: table OrderItems with order_items, UnitPrice with unit_price".
std::string PairingsText(const v1::Summary& summary) {
  std::vector<std::string> pairs;
  for (const v1::Pairing& names : summary.paired()) {
    pairs.push_back(fmt::format("{}{} with {}", names.kind() == "table" ? "table " : "",
                                names.source(), names.target()));
  }
  if (pairs.empty()) return "";
  return "\n  " + Inert(fmt::format("paired by name: {}", fmt::join(pairs, ", ")));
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
  if (const std::string_view note = ExplainRowCounts(summary); !note.empty())
    text += fmt::format("\n  note: {}", note);
  if (summary.has_last_same() && summary.verdict() != v1::VERDICT_SAME)
    text += "\n  last same: " + TimeText(ToTime(summary.last_same()));
  if (!written.empty()) text += "\n  repair: " + written;
  if (summary.ignored() > 0)
    text += fmt::format("\n  newer rows left out: {}", FormatCount(summary.ignored()));
  std::vector<std::string> counts;
  for (const v1::ColumnCount& count : summary.columns())
    counts.push_back(fmt::format("{} {}", Inert(count.column()), FormatCount(count.rows())));
  if (!counts.empty()) text += fmt::format("\n  changed by column: {}", fmt::join(counts, ", "));
  text += PairingsText(summary) + ConversionsText(summary);
  if (!summary.hint().empty()) text += "\n  hint: " + Inert(summary.hint());
  text += CatalogText(summary);
  return text + '\n';
}

std::string ClosingText(const Tally& tally, const std::string& job_id = "") {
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
  if (!tally.not_replicated.empty())
    text += NameSome("Not replicated:", tally.not_replicated) + ".\n";
  if (!tally.notes.left_out.empty())
    text += Inert(fmt::format("Not compared: {}.", fmt::join(tally.notes.left_out, "; "))) + '\n';
  const std::string job = job_id.empty() ? "" : "--job " + Inert(job_id);
  if (tally.notes.is_plan && tally.different > 0)
    text +=
        fmt::format("This is a plan, and nothing was written. To carry it out, add {}--apply.\n",
                    job.empty() ? "" : job + ' ');
  if (!tally.notes.script.empty())
    text += "The script is in " + Inert(tally.notes.script) +
            ", and nothing was written to the target.\n";
  for (const auto& [name, key] : tally.notes.moved_sequences)
    text += fmt::format("Moved sequence {} past {}.\n", Inert(name), key);
  if (!tally.notes.undo_log.empty())
    text += fmt::format("To take this back: reckon undo {}\n",
                        job.empty() ? "TARGET " + Inert(tally.notes.undo_log) : job);
  return text;
}

}  // namespace

std::string SubjectOf(const std::string& table, const std::string& peer) {
  return Inert(table.empty() || peer.empty() ? table + peer : table + " on " + peer);
}

std::string VerdictLine(const v1::Summary& summary) {
  const uint64_t definitions = summary.definitions_size() + summary.unlisted_definitions();
  const std::string counts =
      Counts({{summary.changed(), "changed"},
              {summary.missing(), "missing"},
              {summary.extra(), "extra"},
              {summary.unsettled(), "unsettled"},
              {definitions, definitions == 1 ? "definition" : "definitions"}});
  return fmt::format("{}: {}{}", SubjectOf(summary.table(), summary.peer()),
                     NameOf(summary.verdict()), counts.empty() ? "" : " (" + counts + ")");
}

void TextPrinter::Print(const v1::Job& job) {
  job_ = job.id();
  is_undo_ = job.has_undo();
}

void TextPrinter::Print(const v1::Rows& rows) {
  if (!std::exchange(in_table_, true)) WriteOutput(SubjectOf(rows.table(), rows.peer()) + '\n');
  for (const v1::Row& row : rows.rows()) WriteOutput(RowText(row, is_undo_));
}

void TextPrinter::Print(const v1::Summary& summary) {
  in_table_ = false;
  WriteOutput(SummaryText(summary));
}

void TextPrinter::Print(const Tally& tally) { WriteOutput(ClosingText(tally, job_)); }

void SummaryPrinter::Print(const v1::Rows& rows) {
  for (const v1::Row& row : rows.rows()) {
    if (!row.blocks_replication()) continue;
    const std::string text = SubjectOf(rows.table(), rows.peer()) + '\n' + RowText(row, false);
    static_cast<void>(std::fputs(text.c_str(), stderr));
  }
}

void SummaryPrinter::Print(const v1::Summary& summary) {
  static_cast<void>(std::fputs(SummaryText(summary).c_str(), stderr));
}

void SummaryPrinter::Print(const Tally& tally) {
  static_cast<void>(std::fputs(ClosingText(tally).c_str(), stderr));
}

}  // namespace reckon
