// Turning the row that a SQLite statement stands on into values.
#pragma once

#include <sqlite3.h>

#include "common/source/row_batch.h"
#include "common/source/sqlite/connection.h"
#include "common/source/table_view.h"

namespace reckon::sqlite {

// How many of a SELECT's columns are stored values, and how many are the row's in all.
struct Widths {
  explicit Widths(const RowRequest& request)
      : stored(static_cast<int>(request.layout.read_order().size())),
        row(stored + static_cast<int>(request.verbatim.size())) {}

  int stored;
  int row;
};

// Adds the statement's present row, as DeliveredRow takes it apart. Columns beyond `widths` are
// left out.
void AppendRow(sqlite3_stmt* statement, Widths widths, RowBatch& rows);

// While it lives, SQL can call a function that adds its arguments to a batch, as one row, and is
// true if the batch is then full. A statement with that as its condition returns once for a batch,
// which takes a third less of SQLite's time than to fetch each row's columns. It must outlive the
// statements that call it.
class RowFunction {
 public:
  static constexpr const char* kName = "reckon_row";

  // Whether the request is for all rows of a table, with stored values alone, and not too many for
  // one call.
  static bool CanTake(const RowRequest& request);

  RowFunction(Connection& connection, RowBatch& rows);
  RowFunction(const RowFunction&) = delete;
  RowFunction& operator=(const RowFunction&) = delete;
  ~RowFunction();

 private:
  sqlite3* handle_;
};

}  // namespace reckon::sqlite
