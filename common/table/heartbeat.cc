#include "common/table/heartbeat.h"

#include <absl/synchronization/mutex.h>
#include <xxhash.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/protocol/limits.h"
#include "common/row/format.h"
#include "common/row/order.h"

namespace reckon {
namespace {

// Reads the table's key, and this column.
absl::StatusOr<Layout> LayoutFor(const Schema& table, size_t column) {
  Rules rules;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (i != column && std::ranges::count(table.key, i) == 0)
      rules.exclude.push_back(table.columns[i].name);
  }
  return Layout::Make(table, rules);
}

// Keys are hashed as they are spelled, since a pipeline may have changed their types.
absl::Status AddBeat(std::span<const Value> key, Value value, v1::Heartbeat& heartbeat) {
  if (value.tag == Tag::kNull) return absl::OkStatus();
  std::string order;
  for (const Kind kind : kOrderedKinds) {
    if (order.empty()) order = OrderOf(kind, value, {});
  }
  if (order.empty()) return Fail(Reason::kBadInput, "its values must be numbers or timestamps");
  std::string name;
  for (const Value& part : key) name += FormatValue(part) + '\0';
  std::string& beat = (*heartbeat.mutable_beats())[XXH3_64bits(name.data(), name.size())];
  beat = std::max(beat, order);
  return absl::OkStatus();
}

absl::StatusOr<v1::Heartbeat> Read(Database& database, const std::string& table_name,
                                   const std::string& column_name, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::vector<TableName> tables, database.ListTables(stop));
  ASSIGN_OR_RETURN(TableName name, FindTable(tables, table_name));
  const TableView table{std::move(name)};
  ASSIGN_OR_RETURN(const TableInfo info, database.Describe(table, stop));
  const std::optional<size_t> column = info.schema.Find(column_name);
  if (!column) return Fail(Reason::kBadInput, "there is no column {}", Quoted(column_name));
  ASSIGN_OR_RETURN(const Layout layout, LayoutFor(info.schema, *column));
  const size_t place =
      std::ranges::find(layout.read_order(), *column) - layout.read_order().begin();

  absl::Mutex mutex;
  v1::Heartbeat heartbeat;
  size_t count = 0;
  const auto add = [&](const RowBatch& rows) {
    absl::MutexLock lock(&mutex);
    if ((count += rows.size()) > kMaxHeartbeatRows) {
      return Fail(Reason::kLimitExceeded, "its table has more than {} rows",
                  FormatCount(kMaxHeartbeatRows));
    }
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::vector<Value> values = SplitValues(rows[i]);
      RETURN_IF_ERROR(
          AddBeat(std::span(values).first(layout.key_width()), values[place], heartbeat));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(database.Scan({table, layout}, kWholeTable, add, stop).status());
  return heartbeat;
}

}  // namespace

absl::StatusOr<std::string> ParseHeartbeat(std::string_view text) {
  const size_t dot = text.rfind('.');
  if (dot == 0 || dot >= text.size() - 1) return Fail(Reason::kBadInput, "it must be TABLE.COLUMN");
  return std::string(text);
}

absl::StatusOr<v1::Heartbeat> ReadHeartbeat(DatabasePool& database, const std::string& heartbeat,
                                            const std::stop_token& stop) {
  const size_t dot = heartbeat.rfind('.');
  ASSIGN_OR_RETURN(const auto borrowed, database.Borrow(stop));
  absl::StatusOr<v1::Heartbeat> read =
      Read(*borrowed, heartbeat.substr(0, dot), heartbeat.substr(dot + 1), stop);
  // In a report, `table_missing` would be taken to mean the compared table, and not the
  // heartbeat's.
  if (!read.ok() && ReasonOf(read.status()) == Reason::kTableMissing)
    read = MakeFailure(Reason::kBadInput, MessageOf(read.status()));
  return Within("the heartbeat " + Quoted(heartbeat), std::move(read));
}

}  // namespace reckon
