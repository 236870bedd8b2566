#pragma once

#include "common/base/bytes.h"
#include "common/row/value.h"

namespace reckon {

// Programs print a large float with more or fewer digits: PostgreSQL has 5.0331648e+07 where others
// have 5.033165e+07. If the value is such a float of `bits` bits, correctly rounded to enough
// digits to tell it from its neighbours, this writes the float. Otherwise it writes the value.
void WritePrintedFloat(Value value, int bits, ByteWriter& out);

}  // namespace reckon
