#include "common/repair/target_table.h"

#include <absl/synchronization/mutex.h>

#include <numeric>

#include "common/row/join_values.h"

namespace reckon::repair {
namespace {

void AddEnd(const Schema& schema, const ForeignKey& key, bool is_parent_end,
            std::vector<ForeignKeyEnd>& ends) {
  const std::vector<std::string>& names = is_parent_end ? key.parent_columns : key.child_columns;
  ForeignKeyEnd end{.key = key, .is_parent_end = is_parent_end};
  for (const std::string& name : names) {
    if (const std::optional<size_t> column = schema.Find(name)) end.columns.push_back(*column);
  }
  if (end.columns.size() == names.size()) ends.push_back(std::move(end));
}

// Without a key, a row is found by all of its values. If some are excluded or rounded, rows that
// only compare equal would be taken for one another.
absl::Status CheckIdentifiable(const Layout& layout) {
  if (layout.key_width() > 0 ||
      (layout.read_order().size() == layout.table().columns.size() && !layout.rules().is_lossy()))
    return absl::OkStatus();
  return Fail(Reason::kBadInput,
              "a table with no key can be repaired only by whole, exact rows; give --key, or "
              "neither exclude nor round");
}

}  // namespace

absl::StatusOr<TargetTable> TargetTable::Open(Writer& writer, TablePlan plan, bool fire_triggers) {
  if (plan.table.is_query()) return Fail(Reason::kBadInput, "the target is not a table");
  RETURN_IF_ERROR(CheckIdentifiable(plan.layout));
  ASSIGN_OR_RETURN(WritableTable writable, writer.Describe(plan.table.name, plan.layout.table()));
  if (writable.triggers == WritableTable::Triggers::kAlwaysOn && !fire_triggers) {
    return Fail(Reason::kBadInput,
                "the table has triggers that cannot be turned off, and they may change other rows; "
                "to let them fire, give --fire-triggers");
  }
  if (writable.triggers == WritableTable::Triggers::kUnknown && !fire_triggers) {
    return Fail(Reason::kAccessDenied,
                "this user cannot see whether the table has triggers, which may change other rows; "
                "grant it TRIGGER, or give --fire-triggers");
  }
  TargetTable table{std::move(plan), std::move(writable)};
  table.triggers_off = table.writable.triggers != WritableTable::Triggers::kNone && !fire_triggers;
  std::vector<size_t>& verbatim = table.plan.verbatim;
  verbatim.resize(table.columns().size());
  std::iota(verbatim.begin(), verbatim.end(), 0);
  const Schema& schema = table.plan.layout.table();
  for (const ForeignKey& key : table.writable.foreign_keys) {
    if (key.is_child) AddEnd(schema, key, /*is_parent_end=*/false, table.parents);
    if (key.is_parent) AddEnd(schema, key, /*is_parent_end=*/true, table.children);
  }
  return table;
}

absl::Status TargetTable::TakeSamples(DatabasePool& database, const std::stop_token& stop) {
  const Layout& layout = plan.layout;
  std::vector<size_t> places;
  for (size_t place = 0; place < layout.read_order().size(); ++place) {
    if (layout.conversion(place) != nullptr && columns()[layout.read_order()[place]].type.is_text())
      places.push_back(place);
  }
  if (places.empty()) return absl::OkStatus();
  absl::Mutex mutex;
  bool sampled = false;
  const auto take_first_batch = [&](const RowBatch& rows) {
    absl::MutexLock lock(&mutex);
    for (size_t i = 0; i < rows.size() && samples.size() < places.size(); ++i) {
      const std::vector<Value> row = SplitValues(rows[i]);
      for (const size_t place : places) {
        if (samples.contains(place) || !IsTypical(layout, place, row[place])) continue;
        samples.emplace(place, JoinValues({&row[place], 1}));
      }
    }
    sampled = sampled || rows.size() > 0;
    return sampled ? Cancelled() : absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const auto borrowed, database.Borrow(stop));
  const auto read = borrowed->Scan(plan.values_only(), kWholeTable, take_first_batch, stop);
  return sampled ? absl::OkStatus() : read.status();
}

bool IsTypical(const Layout& layout, size_t place, Value stored) {
  ByteWriter read;
  if (stored.tag == Tag::kNull || !layout.ConvertValue(place, stored, read).ok()) return false;
  const Tag tag = FirstValue(read.view()).tag;
  return tag != Tag::kNull && (tag == Tag::kText) == layout.model(place).column.type.is_text();
}

}  // namespace reckon::repair
