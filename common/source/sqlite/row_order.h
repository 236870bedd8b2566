// The orders in which a SQLite table can be read a range at a time without sorting.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/source/database.h"
#include "common/source/sqlite/connection.h"

namespace reckon::sqlite {

// No two rows tie in it, unless they hold a NULL.
struct RowOrder {
  // As SQL. Empty if there is no such order.
  std::vector<std::string> terms;
  bool is_by_row_id = false;
  bool may_hold_null = false;

  bool operator==(const RowOrder&) const = default;
};

struct TableOrders {
  // The quickest. It is by row id if the table has them, and by key otherwise.
  RowOrder stored;
  RowOrder key;
  bool is_in_wal_mode = false;
};

// Ends the connection's transaction, and readies it to read the table.
absl::StatusOr<TableOrders> ReadOrders(Connection& connection, const RowRequest& request);

// The rows of a part, in an order. What it is given must outlive it.
class OrderedRange {
 public:
  // Fails if the part's bounds are of another order.
  static absl::StatusOr<OrderedRange> Of(const RowOrder& order, const TablePart& part);

  // What follows the WHERE clause of a statement that also selects more_columns().
  std::string clauses() const;
  // The conditions among those, each after an AND.
  std::string Bounds() const;
  std::vector<std::string> more_columns() const;
  void Bind(sqlite3_stmt* statement) const;

  // SQL cannot both end an index scan at a key and keep the rows before it that hold a NULL. So in
  // such an order the statement goes on, and the reader must stop at the first row for which this
  // holds.
  bool IsPastEnd(sqlite3_stmt* statement) const;
  // Empty for a row with a NULL, since nothing compares as greater than that.
  KeyCursor PlaceOf(sqlite3_stmt* statement) const;

  // As PartReader::FindCut().
  absl::StatusOr<KeyCursor> FindCut(Connection& connection, const TableName& table,
                                    uint64_t rows) const;

 private:
  struct Place;

  OrderedRange(const RowOrder& order, const TablePart& part);

  bool checks_end_itself() const { return last_ != nullptr && order_.may_hold_null; }
  // Compares the order's terms with the parameters from this number on.
  std::string Compared(const char* sign, size_t first_parameter) const;
  absl::StatusOr<KeyCursor> Probe(Connection& connection, const TableName& table,
                                  uint64_t skipped) const;

  const RowOrder& order_;
  // Null for an open end.
  const Place* after_;
  const Place* last_;
};

}  // namespace reckon::sqlite
