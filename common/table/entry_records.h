#pragma once

#include "common/base/bytes.h"
#include "common/base/status.h"
#include "common/row/hasher.h"
#include "common/row/layout.h"
#include "common/source/row_batch.h"

namespace reckon {

// An entry for each row, as BucketSorter::Add() takes them. In a table with no key the sorter
// replaces the fingerprint, once it knows the number of copies.
absl::StatusOr<ByteWriter> EntryRecordsOf(const RowBatch& rows, const Layout& layout,
                                          const Hasher& hasher);

}  // namespace reckon
