// A repair writes verbatim values, and a scan reads stored ones. These functions go from the first
// to the second without asking the database. No I/O.
#pragma once

#include "common/repair/row_write.h"

namespace reckon::repair {

// Writes what a scan would read from this column while it holds the verbatim value.
void WriteScanned(const TargetTable& table, size_t column, Value verbatim, ByteWriter& out);

// The first `width` values that a scan would read from this verbatim row. The key's come first.
std::string ScannedRow(const TargetTable& table, const Row& verbatim, size_t width);

// Whether each converted column of a row that was read back stores the very value that the write
// sent to it. This check uses no conversion, so a faulty conversion cannot hide its own mistake.
bool StoresWhatWasSent(const RowWrite& write, std::string_view stored_row);

}  // namespace reckon::repair
