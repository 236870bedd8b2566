#include "common/repair/stored_table.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "common/base/sha256.h"
#include "common/base/text.h"
#include "common/protocol/limits.h"
#include "common/row/instants.h"

namespace reckon::repair {
namespace {

constexpr int kMaxBits = 64;
constexpr int kMaxMoneyDecimals = 10;

std::string IdOf(const Layout& layout) {
  return Hex(BytesOf(Sha256().Add(layout.StateId()).Finish()));
}

v1::StoredTable::Column ToMessage(const Column& column) {
  v1::StoredTable::Column message;
  message.set_name(column.name);
  message.set_type(NameOf(column.type));
  message.set_form(std::string(NameOf(column.form)));
  message.set_zoneless(column.zoneless);
  if (column.imports_as) message.set_imports_as(NameOf(*column.imports_as));
  message.set_may_group_by_point(column.may_group_by_point);
  message.set_bits(column.bits);
  message.set_money_decimals(column.money_decimals);
  message.set_money_zero(column.money_zero);
  message.set_lossy_charset(column.lossy_charset);
  return message;
}

std::optional<Column> ToColumn(const v1::StoredTable::Column& message) {
  const std::optional<Type> type = TypeNamed(message.type());
  const Form form = FormNamed(message.form());
  if (!type || NameOf(form) != message.form() || message.bits() < 0 || message.bits() > kMaxBits ||
      message.money_decimals() < 0 || message.money_decimals() > kMaxMoneyDecimals)
    return std::nullopt;
  return Column{.name = message.name(),
                .type = *type,
                .zoneless = message.zoneless(),
                .imports_as = TypeNamed(message.imports_as()),
                .may_group_by_point = message.may_group_by_point(),
                .form = form,
                .bits = message.bits(),
                .money_decimals = message.money_decimals(),
                .money_zero = message.money_zero(),
                .lossy_charset = message.lossy_charset()};
}

absl::Status Unreadable() {
  return Fail(Reason::kIncompatible,
              "the source reads this table in a way that this node cannot repeat; give both the "
              "same rules for values, and the same version of reckond");
}

}  // namespace

v1::StoredTable DescribeStored(const Layout& layout, const Rules& rules) {
  const Schema table = Renamed(layout.table(), rules);
  // In the table's order, these are the columns of layout.schema().
  std::vector<size_t> compared = layout.read_order();
  std::ranges::sort(compared);
  v1::StoredTable stored;
  for (const size_t index : compared) {
    v1::StoredTable::Column& column = *stored.add_columns() = ToMessage(table.columns[index]);
    for (const auto& [name, type] : rules.types) {
      if (table.Find(name) == index) column.set_stated_type(NameOf(type));
    }
    // The unit of an epoch stands for its type.
    for (const auto& [name, unit] : rules.epochs) {
      if (table.Find(name) == index) column.set_stated_type(std::string(NameOf(unit)));
    }
  }
  for (const size_t column : layout.schema().key) stored.add_key(static_cast<uint32_t>(column));
  stored.set_layout_id(IdOf(layout));
  return stored;
}

absl::StatusOr<Layout> LayoutOf(const v1::StoredTable& stored, const ValueRules& values) {
  if (std::cmp_greater(stored.columns_size(), kMaxHeaderColumns)) return Unreadable();
  Schema table;
  Rules rules{.values = values};
  for (const v1::StoredTable::Column& message : stored.columns()) {
    std::optional<Column> column = ToColumn(message);
    if (!column) return Unreadable();
    if (const std::optional<Type> stated = TypeNamed(message.stated_type()))
      rules.types[column->name] = *stated;
    if (const auto unit = ParseEpochUnit(message.stated_type()); unit.ok())
      rules.epochs[column->name] = *unit;
    table.columns.push_back(*std::move(column));
  }
  for (const uint32_t column : stored.key()) {
    if (column >= table.columns.size()) return Unreadable();
    table.key.push_back(column);
  }
  absl::StatusOr<Layout> layout = Layout::Make(table, rules);
  if (!layout.ok() || IdOf(*layout) != stored.layout_id()) return Unreadable();
  return layout;
}

}  // namespace reckon::repair
