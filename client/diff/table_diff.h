// The comparison of one table, where there is no daemon.
#pragma once

#include "client/diff/database_pair.h"
#include "common/report/listed_rows.h"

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

// The report has left something open about the table.
ListedRows ListRows(DatabasePair& databases, const TableTask& task, const EarlierReport& earlier);

absl::Status AddLaggingSequences(DatabasePair& databases, const TableTask& task,
                                 v1::Summary& summary);

}  // namespace reckon
