// The comparison of one table, where there is no daemon.
#pragma once

#include "client/diff/database_pair.h"
#include "common/report/earlier_report.h"

namespace reckon {

struct TableScope {
  // With these, nothing is scanned and the summary is partial.
  std::optional<std::vector<Suspect>> only;
  RowObserver on_row;
  std::function<void(const StoppedReplication&)> on_stopped;
};

v1::Summary DiffTable(DatabasePair& databases, const TableTask& task, TableScope scope,
                      const EventSink& sink);

// As EarlierReport::NameFor().
inline std::string NameInReport(const EarlierReport& earlier, const TableTask& task) {
  return earlier.NameFor(task.label, task.tables[kSource].value_or(TableName()).qualified());
}

// The rows of a table that an earlier report lists.
struct ListedRows {
  // The report has left something open about the table.
  static ListedRows Of(DatabasePair& databases, const TableTask& task,
                       const EarlierReport& earlier);

  // They point into this object. Nothing if the rows cannot be read by key.
  std::optional<std::vector<Suspect>> suspects() const;

  EarlierReport::Listing listing;
  bool has_key = false;
  Suspect::Sighting source;
  Suspect::Sighting target;
};

absl::Status AddLaggingSequences(DatabasePair& databases, const TableTask& task,
                                 v1::Summary& summary);

}  // namespace reckon
