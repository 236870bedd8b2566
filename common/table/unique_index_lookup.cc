#include "common/table/unique_index_lookup.h"

#include <absl/synchronization/mutex.h>

#include <algorithm>
#include <map>

namespace reckon {
namespace {

// A row that equals a value only under the index's collation is found by halving the list of
// values, which takes about 30 queries for each such row.
constexpr int kMaxLookups = 500;

// The stored values of these columns, out of a row that was read in `order`.
std::string Pick(std::span<const Value> row, const std::vector<size_t>& order,
                 std::span<const size_t> columns) {
  ByteWriter picked;
  for (const size_t column : columns)
    WriteValue(row[std::ranges::find(order, column) - order.begin()], picked);
  return std::string(picked.view());
}

class HolderSearch {
 public:
  HolderSearch(Database& database, const TablePlan& plan, Layout by_index,
               std::span<const size_t> columns, const std::stop_token& stop)
      : database_(database),
        plan_(plan),
        by_index_(std::move(by_index)),
        columns_(columns),
        stop_(stop) {}

  absl::Status Fill(std::span<const std::string_view> values, std::span<std::string> holders) {
    if (values.empty() || ++lookups_ > kMaxLookups) return absl::OkStatus();
    ASSIGN_OR_RETURN(auto found, LookUp(values));
    if (values.size() == 1 && !found.empty()) {
      holders[0] = found.begin()->second;
      return absl::OkStatus();
    }
    for (size_t i = 0; i < values.size(); ++i) {
      if (const auto row = found.find(values[i]); row != found.end()) holders[i] = row->second;
    }
    for (const std::string_view value : values) found.erase(std::string(value));
    if (found.empty()) return absl::OkStatus();
    // A row is left that equals one of the values only under the index's collation.
    const size_t half = values.size() / 2;
    RETURN_IF_ERROR(Fill(values.first(half), holders.first(half)));
    return Fill(values.subspan(half), holders.subspan(half));
  }

 private:
  // Stored keys, by their rows' own values in the index.
  using Found = std::map<std::string, std::string, std::less<>>;

  absl::StatusOr<Found> LookUp(std::span<const std::string_view> values) {
    const std::vector<size_t>& order = by_index_.read_order();
    // A lookup takes its values in the order in which the layout reads them.
    std::vector<std::string> keys;
    for (const std::string_view each : values) {
      const std::vector<Value> split = SplitValues(each);
      if (split.size() != columns_.size())
        return Fail(Reason::kProtocolError, "a value does not fit its index");
      keys.push_back(
          Pick(split, {columns_.begin(), columns_.end()}, std::span(order).first(columns_.size())));
    }
    const auto key = std::span(plan_.layout.read_order()).first(plan_.layout.key_width());
    absl::Mutex mutex;
    Found found;
    const auto keep = [&](const RowBatch& rows) {
      const absl::MutexLock lock(&mutex);
      for (size_t i = 0; i < rows.size(); ++i) {
        const std::vector<Value> row = SplitValues(rows[i]);
        found.emplace(Pick(row, order, columns_), Pick(row, order, key));
      }
      return absl::OkStatus();
    };
    const std::vector<std::string_view> views(keys.begin(), keys.end());
    ASSIGN_OR_RETURN(const bool has_looked,
                     database_.Lookup({plan_.table, by_index_}, views, keep, stop_));
    if (has_looked) return found;
    return Fail(Reason::kIncompatible,
                "a unique index of the table could not be searched for a row that blocks it");
  }

  Database& database_;
  const TablePlan& plan_;
  // Has the index's columns for its key, and beside them only those of the table's key.
  Layout by_index_;
  std::span<const size_t> columns_;
  const std::stop_token& stop_;
  int lookups_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> LookUpByUniqueIndex(
    Database& database, const TablePlan& plan, std::span<const size_t> columns,
    std::span<const std::string_view> values, const std::stop_token& stop) {
  const Schema& table = plan.layout.table();
  const auto key = std::span(plan.layout.read_order()).first(plan.layout.key_width());
  Rules rules;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    if (std::ranges::count(columns, column) > 0) {
      rules.key.push_back(table.columns[column].name);
    } else if (std::ranges::count(key, column) == 0) {
      rules.exclude.push_back(table.columns[column].name);
    }
  }
  ASSIGN_OR_RETURN(Layout by_index, Layout::Make(table, rules));
  if (by_index.key_width() != columns.size() ||
      by_index.read_order().size() + rules.exclude.size() != table.columns.size())
    return Fail(Reason::kIncompatible,
                "a unique index of the table has columns that cannot be told apart");
  std::vector<std::string> holders(values.size());
  RETURN_IF_ERROR(
      HolderSearch(database, plan, std::move(by_index), columns, stop).Fill(values, holders));
  return holders;
}

}  // namespace reckon
