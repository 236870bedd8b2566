#include "common/source/sqlite/row_order.h"

#include <fmt/format.h>

#include <algorithm>
#include <any>
#include <map>
#include <optional>

#include "common/base/text.h"
#include "common/source/key_bounds.h"
#include "common/source/sqlite/reading.h"

namespace reckon::sqlite {
namespace {

constexpr const char* kStorageQuery =
    "SELECT type, wr FROM pragma_table_list(?1) t WHERE t.schema = 'main'";

constexpr const char* kUniqueIndexesQuery = R"(
SELECT i.name, k.name, k.coll, k."desc", c."notnull", i.origin = 'pk'
FROM pragma_index_list(?1, 'main') i, pragma_index_xinfo(i.name, 'main') k
LEFT JOIN pragma_table_xinfo(?1, 'main') c ON c.cid = k.cid
WHERE i."unique" AND NOT i.partial AND k.key ORDER BY i.name, k.seqno)";

constexpr const char* kPrimaryColumnsQuery =
    "SELECT name FROM pragma_table_xinfo(?1, 'main') WHERE pk > 0";

enum IndexField { kIndex, kColumn, kCollation, kDescends, kNotNull, kIsPrimary };

// A table without row ids cannot even be opened without the collations of its key, although reading
// all of it compares nothing. This supplies one that ends any statement that does use it.
absl::Status StandInForCollations(Connection& connection) {
  ASSIGN_OR_RETURN(const Statement any, connection.Prepare("SELECT 1"));
  sqlite3_collation_needed(
      sqlite3_db_handle(any.get()), nullptr, [](void*, sqlite3* handle, int, const char* name) {
        sqlite3_create_collation(handle, name, SQLITE_UTF8, handle,
                                 [](void* own, int, const void*, int, const void*) {
                                   sqlite3_interrupt(static_cast<sqlite3*>(own));
                                   return 0;
                                 });
      });
  return absl::OkStatus();
}

// Takes the rows of kUniqueIndexesQuery for one index. Empty unless that is on the table's key.
RowOrder OrderOfIndex(Connection& connection, const RowRequest& request,
                      const std::vector<Connection::TextRow>& index) {
  const Schema& table = request.layout.table();
  if (index.size() != table.key.size()) return {};
  RowOrder order;
  for (const Connection::TextRow& part : index) {
    const std::optional<size_t> column = table.Find(part[kColumn]);
    if (!column || std::ranges::count(table.key, *column) == 0 ||
        !IsBuiltInCollation(part[kCollation]) || part[kDescends] != index[0][kDescends])
      return {};
    // With a collation spelled out, a search uses only the index's first column.
    const std::string own = connection.CollationOf(request.table.name.name, part[kColumn]);
    const bool is_own = FoldCase(own) == FoldCase(part[kCollation]);
    order.terms.push_back(ColumnSql(request.layout, *column) +
                          (is_own ? "" : " COLLATE " + part[kCollation]));
    order.may_hold_null = order.may_hold_null || part[kNotNull] != "1";
  }
  return order;
}

absl::StatusOr<RowOrder> ReadKeyOrder(Connection& connection, const RowRequest& request) {
  const std::string& name = request.table.name.name;
  const Schema& table = request.layout.table();
  if (table.key.empty()) return RowOrder();
  ASSIGN_OR_RETURN(const auto parts, connection.Query(kUniqueIndexesQuery, {name}));
  ASSIGN_OR_RETURN(const auto primary, connection.Query(kPrimaryColumnsQuery, {name}));
  // A primary key without an index is the row id.
  const auto is_primary = [](const Connection::TextRow& part) { return part[kIsPrimary] == "1"; };
  if (primary.size() == 1 && std::ranges::none_of(parts, is_primary))
    return RowOrder{{ColumnSql(request.layout, table.key[0])}, /*is_by_row_id=*/true};

  std::map<std::string, std::vector<Connection::TextRow>> indexes;
  for (const Connection::TextRow& part : parts) indexes[part[kIndex]].push_back(part);
  for (const auto& [index_name, index] : indexes) {
    RowOrder order = OrderOfIndex(connection, request, index);
    if (!order.terms.empty()) return order;
  }
  return RowOrder();
}

}  // namespace

absl::StatusOr<TableOrders> ReadOrders(Connection& connection, const RowRequest& request) {
  ASSIGN_OR_RETURN(const auto facts, connection.Query(kStorageQuery, {request.table.name.name}));
  ASSIGN_OR_RETURN(const auto mode, connection.Query("PRAGMA journal_mode"));
  TableOrders orders{.is_in_wal_mode = !mode.empty() && mode[0][0] == "wal"};
  const bool has_row_ids = facts.empty() || facts[0][1] == "0";
  if (!has_row_ids && request.table.options.filter.empty())
    RETURN_IF_ERROR(StandInForCollations(connection));
  if (!facts.empty() && facts[0][0] == "table") {
    ASSIGN_OR_RETURN(orders.key, ReadKeyOrder(connection, request));
    orders.stored = orders.key;
    if (has_row_ids && !orders.key.is_by_row_id && !request.layout.table().Find("_rowid_"))
      orders.stored = {{"t._rowid_"}, /*is_by_row_id=*/true};
  }
  RETURN_IF_ERROR(connection.Query("COMMIT").status());
  return orders;
}

// What a KeyCursor holds.
struct OrderedRange::Place {
  std::vector<std::string> terms;
  // Empty for a row id, which a guess need not take from any row.
  std::vector<std::shared_ptr<sqlite3_value>> values;
  int64_t row_id = 0;
};

OrderedRange::OrderedRange(const RowOrder& order, const TablePart& part)
    : order_(order),
      after_(std::any_cast<Place>(&part.after)),
      last_(std::any_cast<Place>(&part.last)) {}

absl::StatusOr<OrderedRange> OrderedRange::Of(const RowOrder& order, const TablePart& part) {
  const OrderedRange range(order, part);
  for (const Place* end : {range.after_, range.last_}) {
    if (end != nullptr && end->terms != order.terms)
      return Fail(Reason::kScanInterrupted, "the table was altered while it was being read");
  }
  return range;
}

std::string OrderedRange::Compared(const char* sign, size_t first_parameter) const {
  std::vector<std::string> parameters;
  for (size_t i = 0; i < order_.terms.size(); ++i)
    parameters.push_back(fmt::format("?{}", first_parameter + i));
  return fmt::format("({}) {} ({})", fmt::join(order_.terms, ", "), sign,
                     fmt::join(parameters, ", "));
}

std::string OrderedRange::Bounds() const {
  const size_t last_parameter = order_.terms.size() + 1;
  std::string bounds = after_ == nullptr ? "" : " AND " + Compared(">", 1);
  if (last_ == nullptr) return bounds;
  if (!order_.may_hold_null) return bounds + " AND " + Compared("<=", last_parameter);
  // Rows whose first term is NULL come before any place.
  if (after_ == nullptr) return bounds;
  return fmt::format("{} AND {} <= ?{}", bounds, order_.terms[0], last_parameter);
}

std::string OrderedRange::clauses() const {
  if (order_.terms.empty()) return "";
  return fmt::format("{} ORDER BY {}", Bounds(), fmt::join(order_.terms, ", "));
}

std::vector<std::string> OrderedRange::more_columns() const {
  std::vector<std::string> columns = order_.terms;
  if (checks_end_itself()) columns.insert(columns.begin(), Compared(">", columns.size() + 1));
  return columns;
}

void OrderedRange::Bind(sqlite3_stmt* statement) const {
  const auto bind = [statement](const Place* end, int first_parameter) {
    if (end == nullptr) return;
    if (end->values.empty()) sqlite3_bind_int64(statement, first_parameter, end->row_id);
    for (const auto& value : end->values)
      sqlite3_bind_value(statement, first_parameter++, value.get());
  };
  bind(after_, 1);
  bind(last_, static_cast<int>(order_.terms.size()) + 1);
}

bool OrderedRange::IsPastEnd(sqlite3_stmt* statement) const {
  if (!checks_end_itself()) return false;
  const int terms = static_cast<int>(order_.terms.size());
  return sqlite3_column_int(statement, sqlite3_column_count(statement) - terms - 1) == 1;
}

KeyCursor OrderedRange::PlaceOf(sqlite3_stmt* statement) const {
  const int columns = sqlite3_column_count(statement);
  if (order_.terms.empty()) return {};
  if (order_.is_by_row_id)
    return Place{.terms = order_.terms, .row_id = sqlite3_column_int64(statement, columns - 1)};
  Place place{order_.terms};
  for (int i = columns - static_cast<int>(order_.terms.size()); i < columns; ++i) {
    if (sqlite3_column_type(statement, i) == SQLITE_NULL) return {};
    place.values.emplace_back(sqlite3_value_dup(sqlite3_column_value(statement, i)),
                              sqlite3_value_free);
    if (place.values.back() == nullptr) return {};
  }
  return place;
}

absl::StatusOr<KeyCursor> OrderedRange::Probe(Connection& connection, const TableName& table,
                                              uint64_t skipped) const {
  std::string condition = after_ == nullptr ? "" : " AND " + Compared(">", 1);
  if (last_ != nullptr) condition += " AND " + Compared("<=", order_.terms.size() + 1);
  for (const std::string& term : order_.terms) {
    if (order_.may_hold_null) condition += " AND " + term + " IS NOT NULL";
  }
  const std::string terms = fmt::format("{}", fmt::join(order_.terms, ", "));
  ASSIGN_OR_RETURN(const Statement probe,
                   connection.Prepare(fmt::format(
                       "SELECT {0} FROM {1} t WHERE true{2} ORDER BY {0} LIMIT 1 OFFSET {3}", terms,
                       table.sql(), condition, skipped)));
  Bind(probe.get());
  KeyCursor found;
  RETURN_IF_ERROR(connection.ForEachRow(probe, [&] {
    found = PlaceOf(probe.get());
    return absl::OkStatus();
  }));
  return found;
}

absl::StatusOr<KeyCursor> OrderedRange::FindCut(Connection& connection, const TableName& table,
                                                uint64_t rows) const {
  if (order_.terms.empty()) return KeyCursor();
  if (order_.is_by_row_id && after_ != nullptr && last_ == nullptr && rows > 2 * kSampledKeys) {
    ASSIGN_OR_RETURN(KeyCursor cut, Probe(connection, table, kSampledKeys - 1));
    auto* const place = std::any_cast<Place>(&cut);
    if (place == nullptr) return cut;
    if (const auto guess = ExtrapolateKey(after_->row_id, place->row_id, rows)) {
      place->row_id = *guess;
      return cut;
    }
  }
  return Probe(connection, table, rows - 1);
}

}  // namespace reckon::sqlite
