// What a column makes of a value that it is given. A script has no read-back, so this has to
// foresee whatever a database would alter without a word. No I/O.
#pragma once

#include "common/source/writable_table.h"

namespace reckon {

// Writes the verbatim value that the column would hold, or returns false if it would refuse the one
// given. That comes from the column `origin`, of the source.
bool Hold(const Column& named, const WritableColumn& column, const Column& origin, Value given,
          ByteWriter& out);

}  // namespace reckon
