#pragma once

#include "common/repair/row_write.h"

namespace reckon::repair {

// Puts writes in an order that unique indexes and foreign keys accept, and groups those that can
// only be committed together. Writes that take the same statement are put side by side, so that it
// is prepared once. The writes to the copies of one row keep their order. The writes must outlive
// the result. No I/O.
std::vector<WriteGroup> OrderWrites(std::span<const RowWrite> writes);

}  // namespace reckon::repair
