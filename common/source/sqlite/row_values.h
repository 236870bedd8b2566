// Turning the row that a SQLite statement stands on into values.
#pragma once

#include <sqlite3.h>

#include "common/source/row_batch.h"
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

}  // namespace reckon::sqlite
