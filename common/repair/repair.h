// The entry to the repair library, which makes the rows of a target those of a source. It prints
// nothing. docs/repair.md describes what it guarantees.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/repair/options.h"
#include "common/repair/table_comparer.h"
#include "common/report/listed_rows.h"

namespace reckon::repair {

// The rows of a table that an earlier report lists. No other row is written.
struct RowList {
  static RowList Of(ListedRows listed, bool is_whole);

  EarlierReport::Listing listing;
  // The same rows for reading by key, which point into `listing`. If they cannot be read by key,
  // this is unset and the table is scanned.
  std::optional<std::vector<Suspect>> suspects;
  // The report lists every row of the table that differed.
  bool is_whole = false;
  // If this is set, an extra row is deleted only if it holds for that row.
  std::function<bool(const v1::Row&)> may_delete;
};

struct TableToRepair {
  std::unique_ptr<TableComparer> comparer;
  std::optional<RowList> only;
};

// What a repair did as a whole. What it did to each table is in the events.
struct RunResult {
  // Why it was refused, or stopped early. The other fields hold all the same.
  absl::Status status;
  // The undo log exists, because something was written or may have been.
  bool has_undo_log = false;
  absl::Duration writing_time;
  // For each sequence that was moved, the key that its next value is now past.
  std::map<std::string, int64_t> moved_sequences;
  // Mishaps that the user should hear of, and that did not stop the repair.
  std::vector<std::string> warnings;
  // The sequences that were to be brought up and could not be judged, in words for the closing
  // line.
  std::vector<std::string> not_compared;
};

// Compares the tables, checks that writing to them is safe, and then plans, scripts or applies the
// writes. `sink` gets progress meanwhile, and at the end the rows and the summary of each table in
// turn. It is called from one thread at a time.
RunResult Repair(std::span<const TableToRepair> tables, const Target& target,
                 const Options& options, const EventSink& sink, const std::stop_token& stop);

}  // namespace reckon::repair
