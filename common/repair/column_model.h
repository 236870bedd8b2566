// Predicts what a column does with a value that it is given. A script cannot read back what it
// writes, so this has to foresee whatever a database would round, pad or cut silently. No I/O.
#pragma once

#include "common/source/writable_table.h"

namespace reckon::repair {

// Writes the verbatim value that the column would hold after it is given this one. Returns false if
// it would refuse the value. `named` and `column` both describe the target's column, and `origin`
// is the source's column that the value comes from.
bool PredictStoredValue(const Column& named, const WritableColumn& column, const Column& origin,
                        Value given, ByteWriter& out);

}  // namespace reckon::repair
