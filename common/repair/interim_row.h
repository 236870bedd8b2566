#pragma once

#include <optional>

#include "common/repair/row_write.h"

namespace reckon::repair {

// An encoded value with this tag that the column is likely to accept, and that no row is likely to
// have. If one does, the database refuses the write. Each `number` gives another value.
std::string Placeholder(const WritableColumn& column, Tag tag, uint64_t number);

// A row that a write in a cycle can pass through within its transaction. In place of the unique
// values and references that the write changes, it has NULL or a placeholder, so it is in no other
// row's way. Returns nothing if the write has no such row.
//
// Rows that are made with different `number`s do not collide with each other. A row that is about
// to be deleted gives up its unique values only with `includes_deletes`.
std::optional<std::string> InterimRow(const RowWrite& write, uint64_t number,
                                      bool includes_deletes);

}  // namespace reckon::repair
